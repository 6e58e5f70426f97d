import { own } from "../../protocol/json.js";
import { type ItemState, PAWL } from "../item/state.js";
import type { Turn } from "../item/turn.js";
import { clip, excerpt, quoted } from "./clip.js";

/** Hosts move a longer message into a file and show only its head. */
const EVIDENCE_MAX = 5000;
const HISTORY_MAX = 3000;
const STEP_MAX = 4000;
const LINES_MAX = 25;

const HEADINGS = {
  person: "From a person",
  failure: "Earlier attempts",
  note: "Your earlier notes, which are unverified",
} as const;

/** What a context that is new to an item needs from its log. Rejected results are not among it. */
export function handoff(item: ItemState): string {
  const calls = Object.entries(item.position.calls)
    .flatMap(([tool, list]) => list.map((call) => ({ tool, ...call })))
    .sort((a, b) => a.seq - b.seq);
  const line = ({ tool, args, result }: (typeof calls)[number]): string =>
    `${tool} ${quoted(args)} gave ${excerpt(result, EVIDENCE_MAX)}`;
  const commands = Object.entries(item.ran).map(
    ([name, outcome]) => `the command "${name}" gave ${quoted(outcome, EVIDENCE_MAX)}`,
  );
  const history = (kind: keyof typeof HEADINGS): string =>
    section(
      HEADINGS[kind],
      item.history.filter((entry) => entry.kind === kind).map(({ text }) => text),
      HISTORY_MAX,
    );
  // An approved call must be repeated exactly, so it is never shortened.
  const approved = item.approved.map((action) => {
    if ("tool" in action) return `Approved: call ${action.tool} with exactly ${JSON.stringify(action.args)}`;
    return action.on === "stop"
      ? "Approved: end your turn."
      : `Approved: call pawl_advance with exactly ${JSON.stringify({ on: action.on, data: action.data })}`;
  });
  return [
    ...approved,
    history("person"),
    section(
      "Irreversibly done, and never to be repeated",
      calls.filter((call) => call.irreversible).map(line),
      HISTORY_MAX,
    ),
    history("failure"),
    section(
      "Accepted evidence so far",
      [...calls.filter((call) => !call.irreversible).map(line), ...commands],
      EVIDENCE_MAX,
    ),
    history("note"),
  ]
    .filter(Boolean)
    .join("\n");
}

/** What Pawl did itself on entering the state, which the agent has seen no result of. */
export function enterResults({ state, item }: Turn): string {
  const lines = state.enter.flatMap((step) => {
    if (step.kind === "command" && step.command.as)
      return `the command "${step.command.as}" gave ${quoted(own(item.ran, step.command.as) ?? null, STEP_MAX)}`;
    return [];
  });
  const calls = Object.entries(item.position.calls).flatMap(([tool, list]) =>
    list
      .filter(({ agent, seq }) => agent === PAWL && seq > item.position.visit)
      .map(({ args, result }) => `${tool} ${quoted(args)} gave ${excerpt(result, STEP_MAX)}`),
  );
  return section("Pawl has done this for you", [...lines, ...calls], STEP_MAX);
}

/** The latest lines that fit. Short ones pass their share of the room to long ones. */
function section(heading: string, all: readonly string[], room: number): string {
  if (all.length === 0) return "";
  const lines = all.slice(-LINES_MAX);
  let left = room;
  let width = room;
  for (const [i, length] of lines
    .map((line) => line.length)
    .sort((a, b) => a - b)
    .entries()) {
    width = Math.floor(left / (lines.length - i));
    if (length > width) break;
    left -= length;
  }
  const dropped = all.length > lines.length ? ` (Pawl left out the first ${all.length - lines.length})` : "";
  return [`${heading}${dropped}:`, ...lines.map((line) => `- ${clip(line, width)}`)].join("\n");
}
