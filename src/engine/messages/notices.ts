import type { Procedure } from "../../procedure/model.js";
import type { ItemlessCode } from "../../protocol/events.js";
import type { ItemState } from "../item/state.js";
import { sentence } from "./clip.js";

/** What an agent is told about its work as a whole. */

export const END_TURN = "There is nothing more for you to do. End your turn now.";
export const REPORT_BACK = "Stop calling tools, and report back to the agent that started you.";
export const FETCH_WORK = "Next: call pawl_status to get an item.";

/** The same for every context of a run, so that a prompt cache can serve it. It goes with every request, so it is brief. */
export function instructions(procedure: Procedure): string {
  const frame =
    "You are working under Pawl, which gives you one item at a time and refuses steps out of turn. Read results before you act.";
  return procedure.instructions ? `${frame}\n\n${procedure.instructions}` : frame;
}

/** What has become of an item that an agent no longer holds. */
export function fate({ key, status, wait, failure, reason, position, childGroup, comeback }: ItemState): string {
  const where = `Item ${key}, in state "${position.state}",`;
  if (status === "done") return `Item ${key} is done.`;
  if (status === "failed") return `Item ${key} has failed: ${sentence(reason ?? "")}`;
  if (status === "skipped") return `Item ${key} is no longer wanted: ${sentence(reason ?? "it was skipped")}`;
  if (comeback === "fresh") return `${where} goes on in a fresh context.`;
  if (childGroup && !childGroup.over)
    return `${where} has handed its work to ${childGroup.children.length} child items.`;
  if (wait?.kind === "approval")
    return `${where} now waits for a person's approval: ${sentence(wait.text)} Leave it: it is handed out again once answered.`;
  if (wait)
    return `${where} now waits for a person. ${sentence(wait.text)} Leave it: it is handed out again once answered.`;
  if (failure)
    return `This attempt at item ${key} is over: ${sentence(failure.reason)} A fresh context will try again.`;
  return `${where} is no longer yours: your lease on it has ended.`;
}

export function halted(reason: string): string {
  return `The run has stopped, and its work is kept: ${sentence(reason)} End your turn now.`;
}

/** Why a request reached no item. `name` is the key of the item, or the id of the call, that the cause speaks of. */
export function itemless(code: ItemlessCode, name = ""): string {
  return {
    halted: "the run has stopped",
    no_item: "you hold no item",
    none_left: "no item is left to work on",
    lease_lost: `you no longer hold item ${name}`,
    item_ended: `item ${name} has already ended`,
    not_admitted: `Pawl admitted no call ${name}`,
    no_tool: "its calls reached no tool",
  }[code];
}
