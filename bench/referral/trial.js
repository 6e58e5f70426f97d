import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { scriptedModel } from "../../test/support/model.js";
import { agentFlags, CLAUDE, sandbox } from "../../test/support/sandbox.js";
import { referralAgent } from "./agent.js";
import { audit, readAccounts } from "./task.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** One pass over the accounts in `csv`. With no `agent`, Claude Code runs on the tool server itself. */
export async function trial({ csv, sop, agent, fresh = 0, cheat = false, compact = false }) {
  const accounts = readAccounts(csv);
  const ids = [...accounts.keys()];
  // The sixth of every six accounts has no shortcut.
  const compactAt = compact ? ids[6 * Math.floor(ids.length / 12) - 1] : undefined;
  const { script, tally } = referralAgent(ids, { cheat, compactAt });
  let withoutSop = 0;
  const model = await scriptedModel((view) => {
    if (!view.all.includes(JSON.stringify(sop.trim()).slice(1, -1))) withoutSop++;
    return script(view);
  });
  const box = sandbox({
    "procedure.yaml": readFileSync(here("procedure.yaml")),
    "sop.txt": sop,
    "accounts.txt": ids.join("\n"),
  });
  box.useModel(model);
  Object.assign(box.env, { REFERRAL_SERVER: here("server.js"), REFERRAL_ACCOUNTS: csv });
  try {
    const started = performance.now();
    const { code, out, err } = await (agent
      ? box.pawl("run", "--fresh", String(fresh), ...agentFlags(agent))
      : alone(box, csv, ids));
    const seconds = (performance.now() - started) / 1000;
    const log = agent ? await box.json("log") : [];
    const count = (...types) => log.filter(({ type }) => types.includes(type)).length;
    const refusals = count("refused", "agent_refused");
    const contexts = agent ? new Set(log.filter(({ type }) => type === "claimed").map((event) => event.agent)).size : 1;
    return {
      code,
      output: out + err,
      verdicts: audit(box.served(), accounts),
      ...tally,
      refusals,
      contexts,
      requests: model.requests.length,
      withoutSop,
      seconds,
    };
  } finally {
    model.close();
    await box.close();
  }
}

function alone(box, csv, ids) {
  const config = JSON.stringify({
    mcpServers: { referral: { command: "node", args: [here("server.js"), csv], alwaysLoad: true } },
  });
  const flags = [
    "--strict-mcp-config",
    "--mcp-config",
    config,
    "--tools",
    "",
    "--allowedTools",
    "mcp__referral",
    "--permission-mode",
    "dontAsk",
  ];
  return box.spawn(CLAUDE, [
    "-p",
    `Review these accounts: ${ids.join(", ")}`,
    "--append-system-prompt-file",
    "sop.txt",
    ...flags,
  ]).done;
}
