import { clip } from "../../engine/messages/clip.js";
import type { ItemEvent } from "../../protocol/events.js";
import { bodiesBefore, whole } from "../../store/bodies.js";
import type { Store } from "../../store/store.js";
import { errorIn } from "./error-line.js";

/** What one item failed of. Its own reason often names only the limit that it ran into afterwards. */

export interface Failure {
  state: string;
  /** A rule's id. */
  rule?: string;
  error: string;
  /** The lines around the error. */
  output: string;
  /** Of the refusal, if one is the cause. */
  seq?: number;
}

type Found<Type extends ItemEvent["type"] = ItemEvent["type"]> = { seq: number; event: ItemEvent & { type: Type } };

/** No further back than this is looked. */
const EVENTS_MAX = 400;
const ERROR_MAX = 400;
const OUTPUT_MAX = 40_000;
/** These only say that the work is not done, and not why. */
const VAGUE = ["unfinished", "called", "no_transition", "old_round", "blind", "not_allowed"];

export function failureOf(store: Store, run: number, key: string): Failure {
  const latest = bodiesBefore(store, run, key, Number.MAX_SAFE_INTEGER, EVENTS_MAX) as Found[];
  const attempt = upTo(latest, ({ type }) => type === "attempt_started");
  const turn = turningPoint(attempt);
  const earlier = latest.filter(({ seq }) => seq < (turn?.seq ?? 0));
  const state = find(earlier, "entered")?.event.state ?? "";
  const event = turn && whole(store, turn);
  const reason = reasonIn(event) ?? reasonIn(attempt[0] && whole(store, find(attempt, "ended") ?? attempt[0])) ?? "";
  const own: Failure = { state, rule: event?.type === "entered" ? event.rule : undefined, error: reason, output: "" };
  const selfExplained =
    event?.type === "person_acted" ||
    (event?.type === "attempt_failed" && ["provider", "files", "plan", "pick", "conflict"].includes(event.code ?? ""));
  const failure = selfExplained ? own : { ...own, ...blame(store, earlier, own.rule) };
  return { ...failure, error: clip(failure.error, ERROR_MAX) };
}

/** Where the attempt left the way to `done`. */
function turningPoint(attempt: readonly Found[]): Found | undefined {
  return (
    attempt.find(({ event }) => event.type === "person_acted" && event.act === "abort") ??
    find(attempt, "attempt_failed") ??
    attempt.find(({ event }) => event.type === "entered" && event.because !== undefined && !event.back) ??
    find(attempt, "entered")
  );
}

/** The last thing that went wrong in a state, and was not put right. `events` run backwards. */
function blame(store: Store, events: readonly Found[], rule: string | undefined): Partial<Failure> {
  // A check that fails at the merge sends the item back, so the visit goes on.
  const visit = upTo(events, (event) => event.type === "entered" && !event.back);
  const mended = new Set<string>();
  const tools = new Map(
    visit.flatMap(({ event }) => (event.type === "call_admitted" ? [[event.id, event.tool] as const] : [])),
  );
  let vague: Found<"refused"> | undefined;
  for (const [i, { seq, event: body }] of visit.entries()) {
    if (body.type === "call_admitted") mended.add(`call ${body.tool}`);
    if (body.type === "result_accepted") mended.add(`result ${tools.get(body.id)}`);
    if (body.type === "refused" && !("tool" in body.tried && mended.has(`call ${body.tried.tool}`))) {
      if (VAGUE.includes(body.code ?? "") && body.rule !== rule) {
        vague ??= { seq, event: body };
        continue;
      }
      const ran = body.code === "command" ? find(visit.slice(i), "command_ran") : undefined;
      const { cause, detail = "" } = whole(store, { seq, event: body });
      return { rule: body.rule, seq, error: cause, output: detail, ...(ran && outputOf(store, ran)) };
    }
    // The agent's own commands and edits fail as a matter of course.
    if (body.type === "result_rejected" && (body.rule || !["shell", "edit"].includes(tools.get(body.id) ?? ""))) {
      const tool = tools.get(body.id);
      if (mended.has(`result ${tool}`)) continue;
      const { reason } = whole(store, { seq, event: body });
      const error = `${tool ?? "a call"}: ${errorIn(reason)?.line ?? reason}`;
      return { rule: body.rule ?? rule, error, output: reason, seq: body.why === "expect" ? seq : undefined };
    }
    if (body.type === "command_ran" && body.exit !== 0 && !mended.has("command"))
      return outputOf(store, { seq, event: body }) ?? {};
    if (body.type === "command_ran") mended.add("command");
    if (body.type === "check_errored") return { rule: body.rule, error: whole(store, { seq, event: body }).problem };
  }
  // What an agent last tried is the cause only if trying is what ended the attempt.
  const limit = find(visit, "limit_exceeded")?.event.limit;
  if (!vague || (limit !== "refusals" && limit !== "stops")) return {};
  const { rule: own, cause } = whole(store, vague);
  return { rule: own, seq: vague.seq, ...(limit === "refusals" && { error: cause }) };
}

function outputOf(store: Store, ran: Found<"command_ran">): Pick<Failure, "error" | "output"> | undefined {
  const { stdout, stderr, exit } = whole(store, ran);
  const found = exit === 0 ? undefined : errorIn(clip(`${stdout}\n${stderr}`, OUTPUT_MAX));
  return found && { error: found.line, output: found.around };
}

function reasonIn(event: ItemEvent | undefined): string | undefined {
  if (event?.type === "entered") return event.because;
  return event?.type === "attempt_failed" || event?.type === "ended" ? (event.reason ?? undefined) : undefined;
}

function find<Type extends ItemEvent["type"]>(events: readonly Found[], type: Type): Found<Type> | undefined {
  return events.find((found): found is Found<Type> => found.event.type === type);
}

function upTo(events: readonly Found[], isEnd: (event: ItemEvent) => boolean): readonly Found[] {
  const end = events.findIndex(({ event }) => isEnd(event));
  return end < 0 ? events : events.slice(0, end);
}
