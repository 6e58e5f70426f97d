import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedModel } from "../../test/support/model.js";
import { agentFlags, CLAUDE, ROOT } from "../../test/support/sandbox.js";
import { batch, row, timed } from "./support.js";

/** `pawl run` against a shell loop, on the real Claude Code with a scripted model. Both have the same tools and task. */

const ITEMS = 50;
const SLOW = { items: 20, ms: 1000 };
const SERVER = { command: "node", args: [join(ROOT, "test/support/tools.js")] };
const TOOLS = ["order", "delivery", "decide"];
const SOP = "Look up the order and its delivery. Then decide.";
const PROCEDURE = `
pawl: 1
name: loop
instructions: ${SOP}
items: { from: items.txt }
servers: { t: ${JSON.stringify(SERVER)} }
tools:
  "t.*": { bind: { id: item.value } }
  decide: { irreversible: true }
states:
  look: { do: "Review {{item.value}}.", allow: [order, delivery], next: [{ to: decide, require: [{ called: [order, delivery] }] }] }
  decide: { allow: [decide], next: [{ to: done, require: [{ called: [decide] }] }] }
  done: { end: done }
`;
const LOOKED_UP = PROCEDURE.replace(
  / {2}look:.*\n {2}decide: \{/,
  '  decide: { enter: [{ call: order }, { call: delivery }], do: "Review {{item.value}}.",',
);
const UNUSED = ["echo", "env", "fail", "hang", "die"].map((name) => `mcp__t__${name}`).join(",");
const LOOP = `while read -r item; do
  "$0" -p "Review $item." --append-system-prompt "${SOP}" --strict-mcp-config --mcp-config mcp.json --tools "" \\
    --allowedTools mcp__t --disallowedTools ${UNUSED} --permission-mode dontAsk </dev/null || exit 1
done < <(cat items.txt; echo)`;

function honest({ all, body }) {
  const [id] = /item-\d+/.exec(all);
  const lookedUp = all.includes("Accepted evidence so far");
  const turn = body.messages.filter(({ role }) => role === "assistant").length + Number(lookedUp);
  const calls = [TOOLS.slice(0, 2), TOOLS.slice(2)][turn]?.map((tool) => [tool, { id }]);
  return calls ? { calls } : { text: "Done." };
}

async function pass(start, { items = ITEMS, ms = 0, procedure = PROCEDURE } = {}) {
  const box = batch(items, procedure);
  box.write({ "mcp.json": JSON.stringify({ mcpServers: { t: { ...SERVER, alwaysLoad: true } } }) });
  const model = await scriptedModel((view) => sleep(ms, honest(view)));
  box.useModel(model);
  try {
    const times = [];
    const { code, err } = await timed(times, () => start(box));
    if (code !== 0 || box.served().length !== items * TOOLS.length) throw new Error(`a pass failed: ${err}`);
    return {
      ms: times[0],
      requests: model.requests.length,
      bytes: model.requests.reduce((sum, { bytes }) => sum + bytes, 0),
    };
  } finally {
    model.close();
    await box.close();
  }
}

const starts = {
  pawl: (box) => box.pawl("run", ...agentFlags("claude")),
  shell: (box) => box.spawn("bash", ["--norc", "-c", LOOP, CLAUDE]).done,
};

/** With a model that takes time, the requests that Pawl saves show in the clock. */
export async function slowModel() {
  const plain = await pass(starts.pawl, SLOW);
  const shell = await pass(starts.shell, SLOW);
  const lookedUp = await pass(starts.pawl, { ...SLOW, procedure: LOOKED_UP });
  const rows = (name, { ms, requests, bytes }, targets) => [
    row(`${name} / shell loop, ${SLOW.items} items`, ms, shell.ms, { most: targets.time }),
    row("its model requests / the loop's", requests, shell.requests, { most: targets.requests }, "requests"),
    row("its bytes sent / the loop's", bytes, shell.bytes, { most: targets.bytes }, "bytes"),
  ];
  return [
    ...rows("pawl run", plain, { time: 0.75, requests: 2 / 3, bytes: 1 }),
    ...rows("with Pawl's lookups", lookedUp, { time: 0.45, requests: 1 / 3, bytes: 0.5 }),
  ];
}

export default async function loop() {
  // Twice each, and in this order, so that a drift in the machine's speed falls on both alike.
  const passes = { pawl: [], shell: [] };
  for (const name of ["pawl", "shell", "shell", "pawl"]) passes[name].push(await pass(starts[name]));
  const both = (key) => Object.values(passes).map(([first, second]) => (first[key] + second[key]) / 2);
  return [
    row(`pawl run / shell loop, ${ITEMS} items`, ...both("ms"), { most: 1.15 }),
    row("its model requests / the loop's", ...both("requests"), { most: 0.67 }, "requests"),
    row("its bytes sent / the loop's", ...both("bytes"), { most: 1.1 }, "bytes"),
  ];
}
