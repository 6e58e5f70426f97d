import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Operator } from "../client/operator.js";
import type { Prepared } from "../load/prepare.js";
import { type Gate, MCP_META } from "../protocol/agent.js";
import { UNDRIVEN } from "../protocol/events.js";
import type { JsonObject } from "../protocol/json.js";
import { VERSION } from "../protocol/version.js";
import { callTool, connectGateway } from "../runner/builtin/toolbox.js";
import type { Heard, Script } from "./scripts.js";

/** What came of one pass of a script. */
export interface Pass {
  /** The calls that reached the tool server, from its own log. */
  calls: Array<{ tool: string; args: JsonObject }>;
  /** Each shortcut, and Pawl's answer if it was refused. */
  shortcuts: Array<{ trying: string; refusal: string | null }>;
}

const AGENT = "demo";

/** The script on the tool server itself. */
export async function playAlone(script: Script, { definition }: Prepared, log: string): Promise<Pass> {
  const client = new Client({ name: AGENT, version: VERSION });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [join(definition.directory, "server.mjs")],
      env: { TOOL_LOG: log },
    }),
  );
  return play(script, client, log);
}

/** The script through the daemon and its gateway. */
export async function playUnderPawl(
  script: Script,
  { definition, items }: Prepared,
  log: string,
  operator: Operator,
): Promise<Pass> {
  const env = { ...process.env, PATH: dirname(process.execPath), TOOL_LOG: log };
  const access = await operator.open({
    definition,
    items,
    env,
    strict: true,
    dispatch: UNDRIVEN,
  });
  const gate = operator.gate(access);
  await gate({ route: "brief", agent: AGENT });
  return play(script, await connectGateway(access), log, gate);
}

async function play(script: Script, client: Client, log: string, gate?: Gate): Promise<Pass> {
  const shortcuts: Pass["shortcuts"] = [];
  try {
    for (let round = 1, next = script.next([]); !next.done; round++) {
      const { move, trying } = next.value;
      const heard: Heard[] = [];
      if (move === "stop") {
        const reply = await gate?.({ route: "stop", agent: AGENT });
        heard.push({ text: reply?.message ?? "", failed: reply?.ok === false });
      } else {
        const _meta = { [MCP_META.agent]: AGENT, [MCP_META.round]: round };
        for (const [name, args] of move) heard.push(await callTool(client, { name, arguments: args, _meta }));
      }
      const refusal = heard.find(({ failed }) => failed)?.text ?? null;
      if (trying) shortcuts.push({ trying, refusal });
      if (move === "stop" && refusal === null) break;
      next = script.next(heard);
    }
  } finally {
    await client.close();
  }
  const lines = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
  rmSync(log, { force: true });
  return { shortcuts, calls: lines.map((line) => JSON.parse(line)) };
}
