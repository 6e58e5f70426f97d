import { changesFiles, usesWorktrees, worksAlone, worksApart } from "../../procedure/family.js";
import type { Queue } from "../../protocol/events.js";
import type { ItemState } from "../item/state.js";
import { type AgentState, newAgent } from "./state.js";
import type { RunView } from "./transaction.js";

/** The item to hand an agent next, if there is one. `asked`: it came with `brief`, and is not just being handed on. */
export function nextFor(
  view: RunView,
  { dismissed, full, worked, failed }: AgentState,
  asked: boolean,
): string | undefined {
  const { alone, queues, dispatch } = view.run;
  const { fresh, upTo, runner } = dispatch;
  // A runner's context is started in one folder, and can't be moved to another.
  const share = runner && worksApart(view.config.procedure) ? 1 : fresh;
  if (dismissed || full || (share > 0 && worked >= share)) return undefined;
  const order: Array<Queue | false> = [
    "answered",
    (asked || worked === 0) && "fresh",
    "started",
    alone === null && "new",
    // A runner would take a paused item round and round.
    asked && runner === null && "paused",
  ];
  const eligible = (item: ItemState): boolean =>
    !failed.includes(item.key) && (alone === null || item.key === alone || item.origin !== null);
  for (const queue of order) {
    if (!queue || queues[queue] === 0) continue;
    const isOn = (item: ItemState): boolean => item.queue === queue && eligible(item);
    // The repository doesn't know this step's changes yet.
    const count = alone === null ? view.items.size + failed.length + 1 : queues[queue] + view.items.size;
    const stored = view.repository
      .firstIn(queue, count, queue === "new" ? upTo : null)
      .find((key) => isOn(view.item(key)));
    const key = stored ?? [...view.items.values()].find(isOn)?.key;
    if (key !== undefined) return key;
  }
  return undefined;
}

/** How many new contexts would each get an item, up to `most`. It is 0 only if none would. */
export function claimable(view: RunView, most: number): number {
  const { halted, alone, queues, dispatch } = view.run;
  if (halted || nextFor(view, newAgent(""), true) === undefined) return 0;
  const unstarted = dispatch.upTo === null ? queues.new : view.repository.firstIn("new", most, dispatch.upTo).length;
  const room = alone !== null ? 0 : worksAlone(view.config.procedure) ? 1 : most;
  return Math.min(most, queues.answered + queues.fresh + queues.started + Math.min(unstarted, room));
}

/** Whether the next context can be started now. A host reads the folder as it starts, so that must not be changing. */
export function expectsContext(view: RunView): boolean {
  const { dispatch, halted, queues } = view.run;
  const { procedure } = view.config;
  if (halted || dispatch.fresh === 0 || changesFiles(procedure) || usesWorktrees(procedure)) return false;
  return claimable(view, 1) > 0 || (queues.new > 0 && dispatch.upTo === null);
}

/** Whether a context has lost its work, and hasn't been in touch to hear so. */
export function isStranded(view: RunView, agent: string): boolean {
  const { lease } = view.agent(agent);
  const lost = lease !== null && !view.heldBy(agent) && view.item(lease.item).status !== "done";
  return view.run.halted !== null || lost;
}
