import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { post } from "../dist/client/post.js";
import { sandbox } from "../test/support/sandbox.js";

/** A logged gate request over HTTP, against starting an empty Node process, taken in turns in one run. */

const TARGET = 50;
const [WARM_UP, BLOCKS, ITEMS_IN_BLOCK, STARTS_IN_BLOCK] = [300, 10, 100, 5];
const LOOKUPS = ["get_order", "get_delivery"];
const PROCEDURE = `
pawl: 1
name: bench
items: { from: items.txt }
tools:
  "*": { bind: { id: item.value } }
  decide: { require: [{ that: got.get_delivery.days_late > 5 || got.get_order.damaged }] }
states:
  look: { allow: [get_order, get_delivery], next: [{ to: decide, require: [{ called: [get_order, get_delivery] }] }] }
  decide: { allow: [decide], next: [{ to: done, require: [{ called: [decide] }] }] }
  done: { end: done }
`;

const total = WARM_UP + BLOCKS * ITEMS_IN_BLOCK;
const box = sandbox({
  "procedure.yaml": PROCEDURE,
  "items.txt": Array.from({ length: total }, (_, i) => `item-${i}`).join("\n"),
});
const quantile = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)];

try {
  const { url, token } = await box.json("start");
  const send = async (route, body) => {
    const reply = await post(`${url}/${route}`, token, { agent: "bench", ...body });
    if (!reply.ok) throw new Error(reply.message);
    return reply;
  };
  let { item } = await send("brief");
  async function work(count, times) {
    for (let i = 0; i < count; i++) {
      for (const tool of [...LOOKUPS, "decide"]) {
        const id = `${item} ${tool}`;
        const started = performance.now();
        await send("before", { id, tool, args: { id: item }, round: `${item} ${LOOKUPS.includes(tool)}` });
        times.push(performance.now() - started);
        ({ item } = await send("after", { id, result: { days_late: 9, damaged: false } }));
      }
    }
  }

  const [gate, node] = [[], []];
  await work(WARM_UP, []);
  for (let block = 0; block < BLOCKS; block++) {
    await work(ITEMS_IN_BLOCK, gate);
    for (let i = 0; i < STARTS_IN_BLOCK; i++) {
      const started = performance.now();
      // Variables such as NODE_EXTRA_CA_CERTS slow Node's start, which would flatter the ratio.
      spawnSync(process.execPath, ["-e", "0"], { env: {}, stdio: "ignore" });
      node.push(performance.now() - started);
    }
  }

  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  const logged = (await box.json("log")).filter(({ type }) => type === "call_admitted").length;
  const ratio = quantile(node, 0.5) / quantile(gate, 0.5);
  console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
  console.log(
    `gate request   median ${quantile(gate, 0.5).toFixed(3)} ms, p99 ${quantile(gate, 0.99).toFixed(3)} ms, of ${gate.length}`,
  );
  console.log(`node -e 0      median ${quantile(node, 0.5).toFixed(1)} ms, of ${node.length}, in an empty environment`);
  console.log(`ratio          ${ratio.toFixed(0)} (target ${TARGET})`);
  console.log(`in the log     ${logged} of ${total * 3} admissions, after SIGKILL`);
  if (ratio < TARGET || logged !== total * 3) process.exitCode = 1;
} finally {
  await box.close();
}
