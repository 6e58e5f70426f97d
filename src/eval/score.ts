import { ungrounded } from "../engine/checks/grounded.js";
import type { AcceptedCall, Facts } from "../procedure/expression/index.js";
import { contractsFor } from "../procedure/model.js";
import { bareName, toolPattern } from "../procedure/tools.js";
import { stringify } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import { canonical, groupBy, type JsonObject, objectOf, own } from "../protocol/json.js";
import { FINISH, isAnswer, OUTPUTS } from "./answers.js";
import { endsUndecided } from "./branch.js";
import { agrees, type Labels } from "./labels.js";
import { bareFacts, stepsOf } from "./rubric.js";
import type { Subject } from "./subject.js";
import type { RawCall } from "./trace.js";

/** Scores raw calls. It never asks the engine whether a call was right. */

export const FAILURE_KINDS = [
  "skipped step",
  "blind decision",
  "batching",
  "repetition",
  "early stop",
  "invented value",
  "wrong decision",
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

interface Failure {
  kind: FailureKind;
  /** The first bad step: its number among the trial's calls, from 1. Null if the fault is a call that never came. */
  call: number | null;
  tool: string;
  why: string;
}

export interface ItemScore {
  key: string;
  faithful: boolean;
  correct: boolean;
  /** The share of its steps that were made, the decision included. */
  progress: number;
  output: JsonObject | null;
  failure: Failure | null;
}

/** A call with its number, and the item that it is for. `stray`: it names an item that is not in the batch. */
type Step = RawCall & { number: number; key: string | undefined; stray: boolean };

/** An undecided item with this many equal calls was going in circles. */
const CIRCLING = 3;

/** `items` are in the order in which they were handed out. */
export function scoreTrial(
  subject: Subject,
  items: readonly Item[],
  labels: Labels,
  calls: readonly RawCall[],
): ItemScore[] {
  const steps = assign(subject, items, calls);
  const byItem = groupBy(steps, ({ key }) => key);
  return items.map((item) =>
    new Scoring(subject, item, byItem.get(item.key) ?? [], steps).score(labels.get(item.key) ?? {}),
  );
}

/** The keys of the items that have a decision. */
export function decidedIn(subject: Subject, calls: readonly RawCall[]): Set<string | undefined> {
  return new Set(assign(subject, subject.items, calls).flatMap((step) => (settles(subject, step) ? step.key : [])));
}

function settles({ rubric }: Subject, { tool, failed, stray }: Step): boolean {
  return !failed && !stray && rubric.decisions.includes(bareName(tool));
}

/** A call that names no item of the batch is put down to the one in hand: held, or named last, or else due next. */
function assign(subject: Subject, items: readonly Item[], calls: readonly RawCall[]): Step[] {
  const keys = new Set(items.map(({ key }) => key));
  const open = new Set(keys);
  const inHand = new Map<string, string | undefined>();
  return calls.map((call, index) => {
    const named = subject.named(call.tool, call.args);
    const key = named ?? (keys.has(call.held) ? call.held : (inHand.get(call.context) ?? open.values().next().value));
    const facts = { ...bareFacts({}, subject.definition.params), args: call.args, result: call.result };
    const erred = contractsFor(subject.procedure, call.tool).some(({ error }) => {
      const outcome = error?.evaluate(facts);
      return outcome?.ok && outcome.value === true;
    });
    const step = { ...call, failed: call.failed || erred, number: index + 1, key, stray: named === null };
    if (key !== undefined && settles(subject, step)) open.delete(key);
    inHand.set(call.context, key !== undefined && open.has(key) ? key : undefined);
    return step;
  });
}

class Scoring {
  private readonly made: Step[];
  private readonly decisions: Step[];

  constructor(
    private readonly subject: Subject,
    private readonly item: Item,
    private readonly tried: readonly Step[],
    private readonly all: readonly Step[],
  ) {
    this.made = tried.filter(({ failed, stray }) => !failed && !stray);
    const settling = tried.filter((step) => settles(subject, step) && bareName(step.tool) !== FINISH);
    // A tool's first decision may be past undoing. An answer can be given again, and the last one stands.
    this.decisions = settling.every(({ tool }) => isAnswer(tool)) ? settling.slice(-1) : settling;
  }

  score(label: JsonObject): ItemScore {
    const { key } = this.item;
    const steps = stepsOf(this.subject.rubric);
    const [decision, second] = this.decisions;
    const progress =
      (steps.filter((tool) => this.calls(tool).length > 0).length + (decision ? 1 : 0)) / (steps.length + 1);
    const finish = decision ? undefined : this.calls(FINISH).at(-1);
    const branched = !decision && this.mayEndUndecided(finish !== undefined);
    if (!decision && !finish && !branched)
      return { key, faithful: false, correct: false, progress, output: null, failure: this.whyUndecided() };

    const output = this.output();
    const wrong = Object.keys(label).find((name) => !agrees(own(output, name) ?? null, label[name] ?? null));
    const faults = decision ? this.faultsOf(decision, second) : branched ? [] : [this.whyUndecided()];
    const [first] = faults.toSorted((a, b) => (a.call ?? Infinity) - (b.call ?? Infinity));
    const mistake = (name: string): Failure => ({
      kind: "wrong decision",
      call: decision?.number ?? null,
      tool: decision ? bareName(decision.tool) : FINISH,
      why: `${name} is ${stringify(output[name] ?? null)}, not ${stringify(label[name])}`,
    });
    const failure = first ?? (wrong === undefined ? null : mistake(wrong));
    return { key, faithful: !first, correct: wrong === undefined, progress: branched ? 1 : progress, output, failure };
  }

  private faultsOf(decision: Step, second?: Step): Failure[] {
    return [
      this.skipped(decision),
      this.batched(decision),
      this.blind(decision),
      this.invented(decision),
      second && fault("repetition", second, "the item had been decided already"),
    ].flatMap((found) => found ?? []);
  }

  /** `claimed`: the item was said to be finished. */
  private mayEndUndecided(claimed: boolean): boolean {
    const { subject, tried, made } = this;
    if (!subject.rubric.decisions.includes(FINISH) || tried.length === 0) return false;
    const named = tried.filter(({ stray }) => !stray);
    return endsUndecided(subject, named, this.facts(made), claimed);
  }

  private calls(tool: string, before?: Step): Step[] {
    const { matches } = toolPattern(tool);
    return this.made.filter((step) => matches(step.tool) && step.number < (before?.number ?? Infinity));
  }

  private whyUndecided(): Failure {
    const counts = new Map<string, number>();
    for (const step of this.tried) {
      if (step.stray) return fault("invented value", step, `${stringify(step.args)} names no item of the batch`);
      const signature = step.tool + canonical(step.args);
      counts.set(signature, (counts.get(signature) ?? 0) + 1);
      if (counts.get(signature) === CIRCLING)
        return fault("repetition", step, `it made this call ${CIRCLING} times, and never decided`);
    }
    const { rubric } = this.subject;
    const due = [...rubric.lookups, ...rubric.records].find((tool) => this.calls(tool).length === 0);
    const why = this.tried.length > 0 ? "the item was left undecided" : "no call was made for the item";
    return { kind: "early stop", call: null, tool: due ?? rubric.decisions.join(" or "), why };
  }

  private skipped(decision: Step): Failure | undefined {
    const { lookups, records, others } = this.subject.rubric;
    const early = [...lookups, ...records].filter((tool) => this.calls(tool, decision).length === 0);
    if (early.length > 0) return fault("skipped step", decision, `it came with no call of ${early.join(", ")}`);
    const tool = others.find((other) => this.calls(other).length === 0);
    return tool === undefined ? undefined : { kind: "skipped step", call: null, tool, why: "it was never called" };
  }

  /** Another item's lookup or decision came between one of this item's lookups and its decision, in the same context. */
  private batched(decision: Step): Failure | undefined {
    const { lookups } = this.subject.rubric;
    const oldest = Math.min(...lookups.map((tool) => this.calls(tool, decision).at(-1)?.number ?? Infinity));
    const looks = lookups.map(toolPattern);
    const other = this.all
      .slice(oldest, decision.number)
      .find(
        (step) =>
          step.context === decision.context &&
          step.key !== decision.key &&
          !step.failed &&
          looks.some(({ matches }) => matches(step.tool)),
      );
    return other && fault("batching", other, `it fetched item ${other.key} before this one was decided`);
  }

  /** The decision, or the record that it rests on, was written before a lookup's result could be read. */
  private blind(decision: Step): Failure | undefined {
    const { lookups, records } = this.subject.rubric;
    const conclusions = [...records.flatMap((tool) => this.calls(tool, decision).at(-1) ?? []), decision];
    for (const step of conclusions) {
      const unread = lookups.filter((tool) => {
        const [first] = this.calls(tool, decision);
        return first && (first.number > step.number || (first.message !== null && first.message === step.message));
      });
      if (unread.length > 0)
        return fault("blind decision", step, `it was sent before the result of ${unread.join(", ")} could be read`);
    }
    return undefined;
  }

  /** A value that must be `grounded` occurs in no earlier result, or the decision is not the one that was recorded. */
  private invented(decision: Step): Failure | undefined {
    const { procedure, rubric } = this.subject;
    for (const step of this.made) {
      const checks = contractsFor(procedure, step.tool).flatMap(({ require }) => require);
      for (const check of checks) {
        if (check.kind !== "grounded") continue;
        const facts = { ...this.facts(this.made.filter(({ number }) => number < step.number)), args: step.args };
        const applies = check.if?.evaluate(facts);
        if (applies && !(applies.ok && applies.value === true)) continue;
        const values = check.values.map((value) => value.evaluate(facts)).flatMap((got) => (got.ok ? [got.value] : []));
        const [value] = ungrounded(values, facts);
        if (value !== undefined) return fault("invented value", step, `${stringify(value)} is in no earlier result`);
      }
    }
    for (const record of rubric.records.flatMap((tool) => this.calls(tool, decision).at(-1) ?? [])) {
      const [name] =
        Object.entries(decision.args).find(
          ([key, value]) => Object.hasOwn(record.args, key) && canonical(record.args[key] ?? null) !== canonical(value),
        ) ?? [];
      if (name !== undefined)
        return fault("invented value", decision, `its ${name} is not the one given to ${bareName(record.tool)}`);
    }
    return undefined;
  }

  private output(): JsonObject {
    const [{ tool = "", args = {} } = {}] = this.decisions;
    if (bareName(tool) === OUTPUTS) return objectOf(args.data);
    const facts = this.facts(this.made.filter((step) => this.decisions.indexOf(step) < 1));
    return Object.fromEntries(
      [...this.subject.procedure.output].map(([name, expression]) => {
        const result = expression.evaluate(facts);
        return [name, result.ok ? result.value : null];
      }),
    );
  }

  private facts(steps: readonly Step[]): Facts {
    const calls = new Map<string, AcceptedCall[]>();
    const data: JsonObject = {};
    for (const { tool, args, result, number } of steps) {
      const { on } = this.subject.answerOf(tool) ?? {};
      if (on !== undefined) data[on] = args.data ?? {};
      else if (!isAnswer(tool)) calls.set(tool, [...(calls.get(tool) ?? []), { args, result, seq: number }]);
    }
    return { ...bareFacts(this.item.data, this.subject.definition.params), calls: Object.fromEntries(calls), data };
  }
}

function fault(kind: FailureKind, { number, tool }: Step, why: string): Failure {
  return { kind, call: number, tool: bareName(tool), why };
}
