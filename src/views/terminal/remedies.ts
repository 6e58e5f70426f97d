import type { Action, Wait } from "../../protocol/events.js";
import { stringify } from "../../protocol/exact-json.js";
import type { InboxEntry, Pending } from "../../protocol/operator.js";
import { moment, oneLine, typed } from "./text.js";

/** How a wait is shown to a person, and the commands that settle it. */

type Waiting = Pick<InboxEntry, "id" | "run" | "key" | "kind">;

const SETTLED_WITH: Record<Wait["kind"], Array<[command: string, more: string]>> = {
  approval: [
    ["approve", ""],
    ["reject", ""],
  ],
  question: [["answer", " TEXT"]],
  pause: [["answer", " TEXT"]],
  unknown: [
    ["resolve", " --ran"],
    ["resolve", " --not-run"],
  ],
};

/** Each carries the wait's id, so that one which is pasted later can't settle something else. */
export function remedies({ id, run, key, kind }: Waiting): string[] {
  return SETTLED_WITH[kind].map(([name, more]) => itemCommand(name, key, run, more, ` --wait ${id}`));
}

export function itemCommand(name: string, key: string, run: string, more = "", wait = ""): string {
  // A key that looks like a flag has to come last.
  return key.startsWith("-")
    ? `pawl ${name} --run ${run}${wait}${more.startsWith(" -") ? `${more} -- ${typed(key)}` : ` -- ${typed(key)}${more}`}`
    : `pawl ${name} ${typed(key)}${more} --run ${run}${wait}`;
}

/** Whole, on one line, with whatever a terminal would hide or reorder spelled out as an escape. */
export function actionText(action: Action): string {
  const escaped = (text: string): string =>
    text
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join("");
  return stringify(action).replace(/(?<= ) |(?! )[\p{Cc}\p{Cf}\p{Z}]/gu, escaped);
}

export function approvalText({ needs, approvedBy, expires }: Pending): string {
  const given = approvedBy.length > 0 ? `approved by ${oneLine(approvedBy.join(", "))}; ` : "";
  return `${given}it ${needs}${expires === undefined ? "" : `, by ${moment(expires)} UTC`}`;
}

export function describeWait(entry: InboxEntry): string[] {
  const { key, kind, run, text, action } = entry;
  return [
    `${oneLine(key)}: ${kind === "unknown" ? "unknown outcome" : kind}, in run ${run}`,
    `  asks: ${oneLine(text)}`,
    ...(action ? [`  action: ${actionText(action)}`] : []),
    ...(entry.approval ? [`  so far: ${approvalText(entry.approval)}`] : []),
    ...remedies(entry).map((command, i) => `  ${i === 0 ? "next" : "or"}: ${command}`),
  ];
}
