import { worksAlone, worksApart } from "../../procedure/family.js";
import type { Lane } from "../../protocol/events.js";
import { type ItemState, laneOf } from "../item/state.js";
import type { Draft } from "./draft.js";
import { type AgentState, newAgent } from "./state.js";

/** The item to hand an agent next, if there is one. `asked`: it came with `brief`, and is not just being handed on. */
export function nextFor(
  draft: Draft,
  { dismissed, full, worked, failed }: AgentState,
  asked: boolean,
): string | undefined {
  const { alone, lanes, dispatch } = draft.run;
  const { fresh, upTo, runner } = dispatch;
  // A runner's context is started in one folder, and can't be moved to another.
  const share = runner && worksApart(draft.setting.procedure) ? 1 : fresh;
  if (dismissed || full || (share > 0 && worked >= share)) return undefined;
  const order: Array<Lane | false> = [
    "answered",
    (asked || worked === 0) && "fresh",
    "started",
    alone === null && "new",
    // A runner would take a paused item round and round.
    asked && runner === null && "paused",
  ];
  const eligible = (item: ItemState): boolean =>
    !failed.includes(item.key) && (alone === null || item.key === alone || item.origin !== null);
  for (const lane of order) {
    if (!lane || lanes[lane] === 0) continue;
    const isOn = (item: ItemState): boolean => laneOf(item) === lane && eligible(item);
    // The ledger doesn't know this step's changes yet.
    const count = alone === null ? draft.items.size + failed.length + 1 : lanes[lane] + draft.items.size;
    const stored = draft.ledger.queue(lane, count, lane === "new" ? upTo : null).find((key) => isOn(draft.item(key)));
    const key = stored ?? [...draft.items.values()].find(isOn)?.key;
    if (key !== undefined) return key;
  }
  return undefined;
}

/** How many new contexts would each get an item, up to `most`. It is 0 only if none would. */
export function claimable(draft: Draft, most: number): number {
  const { halted, alone, lanes, dispatch } = draft.run;
  if (halted || nextFor(draft, newAgent(""), true) === undefined) return 0;
  const unstarted = dispatch.upTo === null ? lanes.new : draft.ledger.queue("new", most, dispatch.upTo).length;
  const room = alone !== null ? 0 : worksAlone(draft.setting.procedure) ? 1 : most;
  return Math.min(most, lanes.answered + lanes.fresh + lanes.started + Math.min(unstarted, room));
}

/** Whether a context has lost its work, and hasn't been in touch to hear so. */
export function isStranded(draft: Draft, agent: string): boolean {
  const { lease } = draft.agent(agent);
  const lost = lease !== null && !draft.heldBy(agent) && draft.item(lease.item).status !== "done";
  return draft.run.halted !== null || lost;
}
