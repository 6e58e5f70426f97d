import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { post } from "../dist/client/post.js";
import { FORMAT } from "../dist/store/schema.js";
import { sandbox } from "../test/support/sandbox.js";

/** Writes test/fixtures/store-FORMAT.db, with what this version reads from it. Run it once for each new format. */

const PROCEDURE = `pawl: 1
name: kept
items: { from: items.txt }
tools:
  "*": { bind: { id: item.value } }
  pay: { irreversible: true, require: [{ approval: "Pay {{item.value}}?", if: item.value == "asks" }] }
states:
  look:
    allow: [order]
    next:
      - { to: fraud, require: [{ called: order }, { that: item.value == "fails" }] }
      - { to: pay, require: [{ called: order }] }
  pay: { allow: [pay], next: [{ to: done, require: [{ called: pay }] }] }
  fraud: { end: failed }
  done: { end: done }
output: { total: got.order.total }
`;

const name = `test/fixtures/store-${FORMAT}`;
if (existsSync(`${name}.db`)) throw new Error(`${name}.db exists, and a released store is never written again`);
const box = sandbox({ "procedure.yaml": PROCEDURE, "items.txt": "paid\nfails\nasks\nunknown\nbegun\nuntouched" });
try {
  const { url, token } = await box.json("start");
  const send = (route, body) => post(`${url}/${route}`, token, { agent: "a", ...body });
  await send("brief");
  for (const id of ["paid", "fails", "asks", "unknown", "begun"]) {
    for (const tool of id === "fails" || id === "begun" ? ["order"] : ["pay", "order", "pay"]) {
      const call = crypto.randomUUID();
      const outcome = id === "unknown" && tool === "pay" ? "unknown" : undefined;
      if ((await send("before", { id: call, tool, args: { id } })).ok)
        await send("after", { id: call, result: { total: 12.5, note: "é😀" }, outcome });
    }
  }
  const [results, log, { head }] = [
    await box.json("results"),
    await box.json("log"),
    await box.json("log", "--verify"),
  ];
  await box.pawl("daemon", "stop");
  copyFileSync(join(box.env.PAWL_HOME, "pawl.db"), `${name}.db`);
  writeFileSync(`${name}.json`, `${JSON.stringify({ results, log, head })}\n`);
} finally {
  await box.close();
}
