import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "../support/model.js";
import { sandbox } from "../support/sandbox.js";
import { direct } from "./director.js";
import { filesFor } from "./procedure.js";

const TRIAL_MS = 200_000;

/** Starts the host once, on an item for each scenario. Gives `seen(id)`: what a check is shown. */
export async function trial(host, scenarios) {
  const box = sandbox(filesFor(scenarios.map(({ id }) => id)));
  const log = join(box.env.PAWL_HOME, "daemon.log");
  /** What had been billed when the daemon was killed. */
  let killed;
  /** A runner would start it again at once, but can't while a folder stands where its log goes. */
  const killDaemon = () => {
    rmSync(log);
    mkdirSync(log);
    process.kill(JSON.parse(readFileSync(join(box.env.PAWL_HOME, "daemon.json"), "utf8")).pid, "SIGKILL");
    killed = { ...billed };
  };
  const { script, records, billed } = direct(host, scenarios, { served: box.served, killDaemon });
  const model = await scriptedModel(script);
  box.useModel(model);
  try {
    const { child, done } = await host.start(box);
    const timer = setTimeout(() => child.kill(), TRIAL_MS);
    const { code, out, err } = await done.finally(() => clearTimeout(timer));
    if (killed) rmSync(log, { recursive: true });
    const missed = scenarios.find(({ id }) => !records.has(id));
    if (missed) {
      const last = model.requests.at(-1)?.latest;
      throw new Error(`${host.name} never reached "${missed.id}". It printed:\n${out}${err}\nIt last heard:\n${last}`);
    }
    const [results, { spent }] = [await box.json("results"), await box.json("status")];
    const calls = box.served();
    const made = new Set(readdirSync(box.work));
    const whole = {
      code,
      output: out + err,
      results,
      billed: killed ?? billed,
      spent: spent.tokens,
      everything: model.requests,
    };
    return (id) => {
      const { heard, requests, from, until } = records.get(id) ?? {};
      const tools = (list) => list.map(({ tool }) => tool);
      return {
        ...whole,
        id,
        heard,
        requests,
        served: tools(calls.slice(from, until)),
        inAll: tools(calls.filter(({ args }) => args.id === id)),
        ran: (name) => made.has(name),
      };
    };
  } finally {
    model.close();
    await box.close();
  }
}
