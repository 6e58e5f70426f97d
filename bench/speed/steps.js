import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { Sessions } from "../../dist/runtime/sessions.js";
import { Store } from "../../dist/store/store.js";
import { median, timed } from "./support.js";

/** A program: Pawl's runtime and LangGraph in one process, each on a SQLite file. It prints medians in ms. */

const [STEPS, WARM_UP, BLOCKS] = [500, 8, 15];
const CALLS = { early: 20, late: 2000, around: 10, items: 7 };
const PROCEDURE = `
pawl: 1
name: steps
limits: { item: { visits: 1000000, calls: 1000000 } }
tools:
  look: { bind: { id: item.id }, require: [{ that: "!has(got.look) || got.look.n < args.n" }] }
states:
  ping: { allow: [look], next: [{ on: go, to: pong, require: [{ that: data.go.n >= 0 }] }, { on: stop, to: done }] }
  pong: { next: [{ on: go, to: ping, require: [{ that: data.go.n >= 0 }] }] }
  done: { end: done }`;

const folder = mkdtempSync(join(tmpdir(), "pawl-bench-"));
const store = new Store(join(folder, "pawl.db"));
const source = { name: "steps", text: PROCEDURE, includes: {} };
const { run } = await new Sessions(store, folder).create({
  definition: { source, directory: folder, workspace: folder, sources: [], params: {} },
  items: Array.from({ length: CALLS.items + 2 }, (_, i) => ({ key: `${i}`, data: { id: i } })),
  dispatch: { fresh: 0, upTo: null, runner: null },
  env: {},
});
let ids = 0;
async function send(route, body) {
  const reply = await run.handle({ route, agent: "a", ...body });
  if (!reply.ok && route !== "stop") throw new Error(reply.message);
}

const saver = SqliteSaver.fromConnString(join(folder, "graph.db"));
saver.db.pragma("journal_mode = WAL");
saver.db.pragma("synchronous = NORMAL");
const graph = new StateGraph(Annotation.Root({ n: Annotation() }))
  .addNode("step", ({ n }) => ({ n: n + 1 }))
  .addEdge(START, "step")
  .addConditionalEdges("step", ({ n }) => (n < STEPS ? "step" : END))
  .compile({ checkpointer: saver });

const times = { pawl: [], graph: [], early: [], late: [] };
await send("brief");
for (let block = 0; block < WARM_UP + BLOCKS; block++) {
  await timed(times.pawl, async () => {
    for (let n = 0; n < STEPS; n++) await send("advance", { id: `${++ids}`, on: "go", data: { n } });
  });
  const options = { configurable: { thread_id: `${block}` }, recursionLimit: 2 * STEPS, durability: "sync" };
  await timed(times.graph, () => graph.invoke({ n: 0 }, options));
}

// A decision is a call's admission and its result. The first item only warms up.
for (let item = 1; item <= CALLS.items; item++) {
  await send("stop");
  for (let n = 1; n <= CALLS.late + CALLS.around; n++) {
    const near = item > 1 && ["early", "late"].find((name) => Math.abs(n - CALLS[name]) <= CALLS.around);
    const id = `${++ids}`;
    await timed(times[near] ?? [], async () => {
      await send("before", { id, round: id, tool: "look", args: { id: item, n } });
      await send("after", { id, result: { n } });
    });
  }
}

const perStep = (list) => median(list.slice(WARM_UP)) / STEPS;
console.log(
  JSON.stringify({
    pawl: perStep(times.pawl),
    graph: perStep(times.graph),
    early: median(times.early),
    late: median(times.late),
  }),
);
store.close();
rmSync(folder, { recursive: true });
