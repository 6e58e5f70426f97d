import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { soak } from "../test/faults/soak/soak.js";

/** npm run bench:soak [-- REQUESTS KILLS CAP]. It reads memory and processor time from Linux's /proc. */

const [requests = 20_000, kills = 100, cap = 800] = process.argv.slice(2).map(Number);
const IDLE_SECONDS = 30;
const TICKS_IN_A_SECOND = 100;

const pidsOf = async (desk) => [(await desk.call("ping", {})).pid, ...desk.runners.map(({ child }) => child.pid)];
const megabytes = (pid, field) =>
  Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1000);

function ticks(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return Number(fields[11]) + Number(fields[12]);
}

async function onSample(share, desk) {
  const [daemon, ...runners] = (await pidsOf(desk)).map(
    (pid) => `${megabytes(pid, "VmRSS")} (peak ${megabytes(pid, "VmHWM")})`,
  );
  console.log(
    `${Math.round(share * 100)}% at ${Math.round(process.uptime())} s, in MB: daemon ${daemon}, runners ${runners.join(" and ")}`,
  );
}

async function whenIdle(desk, model) {
  const pids = await pidsOf(desk);
  await sleep(15_000);
  const before = pids.map(ticks);
  await sleep(IDLE_SECONDS * 1000);
  const shares = pids.map((pid, i) => (100 * (ticks(pid) - before[i])) / TICKS_IN_A_SECOND / IDLE_SECONDS);
  const waits = [];
  for (let i = 0; i < 10; i++) {
    const [asked, sent] = [model.requests.length, performance.now()];
    await desk.post(i % 2, [{ order: `late${i}`, amount: 1 }]);
    while (model.requests.length === asked) await sleep(5);
    waits.push(model.requests[asked].at - sent);
    await sleep(1000 + Math.random() * 1000);
  }
  return {
    "idle, % of a core: daemon, runners": shares.map((share) => share.toFixed(2)).join(", "),
    "from a post to its first model request, slowest of 10 (ms)": Math.round(Math.max(...waits)),
  };
}

const outcome = await soak({ requests, kills, cap, onSample, whenIdle });
console.table(outcome);
process.exitCode = Number(
  outcome["paid twice"] + outcome.lost > 0 || outcome["fullest window"] > cap || !outcome["logs verify"],
);
