import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ensureDaemon } from "../../dist/client/daemon.js";
import { Operator } from "../../dist/client/operator.js";
import { post, Unreachable } from "../../dist/client/post.js";
import { sandbox } from "../support/sandbox.js";

const PROCEDURE = `
pawl: 1
name: kills
items: { from: items.txt }
tools:
  "*": { bind: { id: item.value } }
  pay: { irreversible: true }
states:
  look: { allow: [order], next: [{ to: pay, require: [{ called: order }] }] }
  pay: { allow: [pay], next: [{ to: done, require: [{ called: pay }] }] }
  done: { end: done }
`;
const ITEMS_FOR_A_KILL = 200;

/**
 * Kills the real daemon with SIGKILL while agents work. Each sends a request until it is answered, and tries every
 * payment twice. Their own record is then held against the log.
 */
export async function killUnderLoad(kills, agents = 8) {
  const items = Array.from({ length: kills * ITEMS_FOR_A_KILL }, (_, i) => `item-${i}`);
  const box = sandbox({ "procedure.yaml": PROCEDURE, "items.txt": items.join("\n") });
  const home = box.env.PAWL_HOME;
  const seen = { answers: [], payments: [], resent: 0 };
  let over = false;
  try {
    const { run, url, token } = await box.json("start");
    const work = async (agent) => {
      const send = async (route, body) => {
        for (let tries = 0; ; tries++) {
          try {
            const reply = await post(`${url}/${route}`, token, { agent, ...body });
            if (reply.ok && body?.id) seen.answers.push(`${route} ${body.id}`);
            return reply;
          } catch (error) {
            if (!(error instanceof Unreachable)) throw error;
            if (tries === 0) seen.resent++;
            await sleep(30);
          }
        }
      };
      const admit = async (tool, item, id) => {
        const { ok } = await send("before", { id, tool, args: { id: item } });
        if (ok && tool === "pay") seen.payments.push(item);
        return ok;
      };
      for (let { item } = await send("brief"); item !== null && !over; ) {
        await admit("order", item, `order ${item}`);
        await send("after", { id: `order ${item}`, result: "ok" });
        await admit("pay", item, `pay ${item}`);
        await admit("pay", item, `pay ${item} again`);
        ({ item } = await send("after", { id: `pay ${item}`, result: "paid" }));
      }
    };
    const working = Promise.all(Array.from({ length: agents }, (_, i) => work(`agent-${i}`)));
    for (let killed = 0; killed < kills; killed++) {
      const answered = seen.answers.length + 10 + Math.random() * 100;
      while (seen.answers.length < answered) await Promise.race([working, sleep(1)]);
      process.kill(JSON.parse(readFileSync(join(home, "daemon.json"), "utf8")).pid, "SIGKILL");
      await ensureDaemon(home);
    }
    over = true;
    await working;

    const logged = new Set();
    const routes = { call_admitted: "before", result_accepted: "after" };
    for await (const page of new Operator(home).log(run))
      for (const { event } of page) logged.add(`${routes[event.type]} ${event.id}`);
    return {
      answers: seen.answers.length,
      resent: seen.resent,
      lost: seen.answers.filter((answer) => !logged.has(answer)).length,
      payments: seen.payments.length,
      paidTwice: seen.payments.length - new Set(seen.payments).size,
      done: (await box.json("status")).counts.done,
      intact: (await box.json("log", "--verify")).ok,
    };
  } finally {
    over = true;
    await box.close();
  }
}
