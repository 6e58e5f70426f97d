import { expressionsOf } from "../../procedure/checks.js";
import { contractsFor, type Procedure } from "../../procedure/model.js";
import { normalizePath } from "../../procedure/paths.js";
import { PAWL } from "../../protocol/agent.js";
import type { Difference } from "../../protocol/analysis.js";
import type { ItemEvent } from "../../protocol/events.js";
import { stringify } from "../../protocol/exact-json.js";
import { own } from "../../protocol/json.js";
import type { RunConfig } from "../config.js";
import { type Answer, type AnswerSheet, type Job, type Need, untilBlocked, withAnswer } from "../jobs.js";
import type { Ledger } from "../ledger.js";
import { Decision } from "./decision.js";
import { admit, gate } from "./gate.js";
import { type Outcome, outcomeOf, type PastDecision } from "./past-decisions.js";
import { settle } from "./results.js";
import { roundStart } from "./state.js";
import { advance, stop } from "./transitions.js";

/** Makes a recorded decision again under another procedure, with no job carried out. */

export interface Rehearsed {
  difference: Difference;
  /** What would happen, or why that can't be told. */
  outcome: Outcome;
}

/** Ends a rehearsal that needs something which the record lacks. */
class Unrecorded {
  constructor(readonly what: string) {}
}

/** Stands in for the files, the commands and the ledger. */
interface Surroundings {
  answer(need: Need, decision: Decision): Answer;
  ledger: Ledger;
}

/**
 * Undefined if `amended` would decide as the record has it. The decision is first made again under `original`, and
 * `amended` may ask only what that asked. So a gap in the record, such as a symbolic link, is never taken for a change.
 */
export function rehearse(
  past: PastDecision,
  original: RunConfig,
  amended: RunConfig,
  used: Ledger["used"],
): Rehearsed | undefined {
  const answers = new Map<string, Answer>();
  const records = new Set<string>();
  const before = decideAgain(past, original, {
    answer(need, decision) {
      const answer = recordedAnswer(past, need, decision);
      answers.set(questionOf(need.job), answer);
      return answer;
    },
    ledger: { once: (id) => void records.add(id), used },
  });
  const after = decideAgain(past, amended, {
    answer: ({ job }) => answers.get(questionOf(job)) ?? freeAnswer(job),
    ledger: {
      once: (id) => (records.has(id) ? undefined : lacks("it needs a `once` record that was not kept")),
      used: (id, since, name) =>
        quotaShape(original.procedure, name) === quotaShape(amended.procedure, name)
          ? used(id, since, name)
          : lacks(`the quota "${name}" was not counted in that way`),
    },
  });
  if (isSame(after, before)) return undefined;
  // An `unchanged` check that has moved finds no snapshot under its new id.
  const doubted = after.is === "unknown" || after.code === "unchanged" || !isSame(before, past.outcome);
  if (!doubted) return { difference: after.is === before.is ? "rerouted" : after.is, outcome: after };
  const cause = after.is === "unknown" ? after.cause : "the record lacks some of what it was decided on";
  return { difference: "unknown", outcome: { is: "unknown", cause } };
}

function isSame(a: Outcome, b: Outcome): boolean {
  return a.is === b.is && (a.is === "admitted" ? a.to === b.to : a.is !== "unknown" || a.cause === b.cause);
}

function decideAgain(past: PastDecision, config: RunConfig, { answer, ledger }: Surroundings): Outcome {
  let { item } = past;
  for (let sheet: AnswerSheet = {}; ; ) {
    const decision = new Decision({ ...config, probe: undefined }, item, past.at, sheet, () => ledger);
    try {
      const tried = untilBlocked(() => put(decision, past));
      if (tried && "is" in tried) return tried;
      const need = tried?.need;
      const outcome = decision.events.map(outcomeOf).find(Boolean);
      if (outcome || !need) return outcome ?? { is: "admitted" };
      sheet = withAnswer(decision.sheet, need, answer(need, decision));
      ({ item } = decision);
    } catch (signal) {
      if (signal instanceof Unrecorded) return { is: "unknown", cause: signal.what };
      throw signal;
    }
  }
}

/** Gives an outcome only where no event does. */
function put(decision: Decision, { move, item, agent, round }: PastDecision): Outcome | undefined {
  for (const { state } of [item.position, roundStart(item, agent, round) ?? item.position])
    if (!decision.procedure.states.has(state)) lacks(`there is no state "${state}"`);
  if ("result" in move) {
    const checked = contractsFor(decision.procedure, move.call.tool).some(({ expect, error }) => expect[0] ?? error);
    if (checked) settle(decision, move.call, { result: move.result, whole: true });
  } else if ("tool" in move && agent === PAWL) {
    const failed = admit(decision, { ...move, agent, id: "again" });
    if (typeof failed === "object") return { is: "refused", ...failed };
  } else if ("tool" in move) gate(decision, { ...move, agent, round, id: "again" });
  else if (move.on === "stop") stop(decision, { agent, text: String(Object(move.data).text ?? "") });
  else advance(decision, { ...move, agent, round });
  return undefined;
}

function recordedAnswer({ item, work, outcome }: PastDecision, { id, job }: Need, { events }: Decision): Answer {
  if (job.kind === "look" && item.files.seen) return { value: item.files.seen };
  if (job.kind === "hash") {
    const check: string = JSON.parse(id)[1];
    const differs = outcome.code === "unchanged" && outcome.rule === check;
    return { value: { ...own(item.files.snapshots, check), ...(differs && { "a file": "new" }) } };
  }
  const asked = events.findLast((event): event is ItemEvent & { type: "work_asked"; at: number } => "work" in event);
  const done = work.findLast((event) => event.work === asked?.work);
  if (!done || (job.kind !== "command" && job.kind !== "judge")) return freeAnswer(job);
  if (done.type === "work_failed") return { problem: done.problem };
  if (done.type === "judged") return { value: { met: done.met, reason: done.reason } };
  return { value: { exit: done.exit, stdout: done.stdout, stderr: done.stderr } };
}

/** For the jobs whose answer needs no record. */
function freeAnswer(job: Job): Answer {
  if (job.kind === "resolve") return { value: job.paths.map((path) => [normalizePath(path, job.cwd)]) };
  if (job.kind === "settle" || job.kind === "put_back" || job.kind === "tidy") return { value: null };
  if (job.kind === "command") return lacks(`\`${[job.run].flat().join(" ")}\` was not run there`);
  return lacks(job.kind === "judge" ? "no judge was asked this there" : "the files were not read there");
}

/** Equal for jobs that have the same answer. A command is taken to read only the variables that it names. */
function questionOf(job: Job): string {
  if (job.kind === "look") return stringify([job.kind, job.lines]);
  if (job.kind === "judge") return stringify([job.model, job.prompt]);
  if (job.kind !== "command") return stringify(job);
  const text = [job.run].flat().join(" ");
  return stringify([job.run, Object.entries(job.env).filter(([name]) => text.includes(name))]);
}

/** What decides a quota's entries, which its `max` and the length of its window don't. */
function quotaShape({ library }: Procedure, name: string): string {
  const shapes = [...library.values()].flatMap(({ checks }) =>
    checks.flatMap((check) => {
      if (check.kind !== "quota" || check.name !== name) return [];
      const sources = expressionsOf(check).flatMap((one) => (one === check.max ? [] : one.source));
      return stringify([check.path[1] as string, sources, !check.per]);
    }),
  );
  return String([...new Set(shapes)].sort());
}

function lacks(what: string): never {
  throw new Unrecorded(what);
}
