import { readdirSync } from "node:fs";

/**
 * Every file in `hosts/` is under test. Its default export is a host, or a list of them:
 *
 * - `name`: its column in docs/compatibility.md, and `order`: where that column stands.
 * - `start(box)`: starts it on `procedure.yaml` in a sandbox, for all the items in one context, and gives what `box.spawn`
 *   does. It exits 0 if all went well. The sandbox's environment already points at the scripted model.
 * - `shell(command)`: the call, as `[name, args]`, with which its model runs a command.
 * - `subagent`, if it has them: `*spawn(task)` yields the parent's messages until the subagent has ended, and gets the
 *   request that follows each. `report(text)` is a subagent's last message, where plain text won't do.
 * - `compaction`, if it has that: a reply that reports `tokens` of input forces one.
 * - `aside(view)`: the answer to a request that is no part of the conversation, such as for a summary.
 * - `oneRun`: it reports each request's usage before the next, so the outage can end its batch, which saves a start.
 * - `slow`: it takes too long for CI, and runs only with PAWL_FULL_SIZE.
 * - `gaps`: for the id of each scenario that it fails, a sentence for the docs.
 */
const folder = new URL("hosts/", import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((name) => import(new URL(name, folder).href)));

export const HOSTS = modules.flatMap((module) => module.default).sort((a, b) => a.order - b.order);

/** What a host is declared to do in a scenario. The suite holds it to that. */
export function declared(host, { id, needs }) {
  if (needs && !host[needs]) return "n/a";
  return host.gaps?.[id] ? "gap" : "yes";
}
