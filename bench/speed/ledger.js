import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { post } from "../../dist/client/post.js";
import { holdId } from "../../dist/engine/item/ledger-holds.js";
import { Store } from "../../dist/store/store.js";
import { batch, median, row, timed } from "./support.js";

/** A million `once` records and a million entries of one quota, all in its window, against a thousand of each. */

const SIZES = [1000, 1_000_000];
const [WARM_UP, BLOCKS, ITEMS_IN_BLOCK] = [300, 30, 30];
const PROCEDURE = `
pawl: 1
name: ledger
items: { from: items.txt }
tools:
  pay: { once: [args.order], require: [{ quota: { name: paid, add: args.amount, max: 100000000, per: 30d } }] }
states:
  pay: { allow: [pay], next: [{ to: done, require: [{ called: pay }] }] }
  done: { end: done }
`;

/** The rows are written straight into the table, as pruned runs leave them. */
function fill(home, size) {
  mkdirSync(home, { recursive: true });
  const store = new Store(join(home, "pawl.db"));
  const rows = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${size}) INSERT INTO holds SELECT`;
  const [at, owner] = [`${Date.now() - size} + i`, "lower(hex(randomblob(6)))"];
  store.tables.exec(`${rows} lower(hex(randomblob(16))), ${at}, ${owner}, 'once', 'pay', 'old', NULL, NULL, NULL, 'pay', '', NULL, 1, 0, NULL FROM n;
    ${rows} '${holdId("quota", "paid", [], null)}', ${at}, ${owner}, 'quota', 'paid', 'old', NULL, NULL, NULL, NULL, NULL, '1', 1, 0, i FROM n`);
  store.close();
}

export default async function ledger() {
  const sides = SIZES.map((size) => ({
    size,
    box: batch(WARM_UP + BLOCKS * ITEMS_IN_BLOCK + 1, PROCEDURE),
    before: [],
    after: [],
    ids: 0,
  }));
  const send = ({ access }, route, body) => post(`${access.url}/${route}`, access.token, { agent: "bench", ...body });
  const work = async (side, count, { before = [], after = [] } = {}) => {
    for (let i = 0; i < count; i++) {
      const id = String(++side.ids);
      await timed(before, async () => {
        const { ok, message } = await send(side, "before", { id, tool: "pay", args: { order: id, amount: 9.99 } });
        if (!ok) throw new Error(message);
      });
      await timed(after, () => send(side, "after", { id, result: "paid" }));
    }
  };
  try {
    for (const side of sides) {
      fill(side.box.env.PAWL_HOME, side.size);
      side.access = await side.box.json("start");
      await send(side, "brief");
      const { message } = await send(side, "before", {
        id: "probe",
        tool: "pay",
        args: { order: "probe", amount: 1e8 },
      });
      if (!message.includes(`used ${side.size} of`)) throw new Error(`the entries don't count: ${message}`);
      await work(side, WARM_UP);
    }
    for (let block = 0; block < BLOCKS; block++) for (const side of sides) await work(side, ITEMS_IN_BLOCK, side);
    const [small, large] = sides;
    return Object.entries({ before: "admitting a payment", after: "its result" }).map(([key, figure]) =>
      row(`${figure}, 1,000,000 records and entries / 1,000`, median(large[key]), median(small[key]), { most: 1.3 }),
    );
  } finally {
    for (const { box } of sides) await box.close();
  }
}
