import { parseExact } from "../protocol/exact-json.js";
import { canonical, groupBy, type JsonObject } from "../protocol/json.js";
import { isAnswer } from "./answers.js";
import type { Evaluation } from "./evaluate.js";
import type { Labels } from "./labels.js";
import type { Condition } from "./names.js";
import { shuffled } from "./random.js";
import type { Rubric } from "./rubric.js";
import { FAILURE_KINDS, type FailureKind, type ItemScore, scoreTrial } from "./score.js";
import { difference, type Estimate, type Grid, mean, passK, rate, sum } from "./stats.js";
import type { Subject } from "./subject.js";
import { type Effort, NO_EFFORT } from "./trace.js";

export const MEASURES = ["faithful", "correct", "good"] as const;
/** `good` is both faithful and correct. */
export type Measure = (typeof MEASURES)[number];

interface ScoredTrial {
  condition: Condition;
  seed: number;
  run: string;
  effort: Effort;
  /** The calls that ran, and those of them that Pawl made itself. */
  calls: { total: number; byPawl: number };
  /** In the order in which they were handed out. */
  items: ItemScore[];
}

export interface Summary extends Record<Measure, Estimate> {
  condition: Condition;
  seeds: number;
  /** pass^k for k from 1: the chance that an item is good under every one of k seeds. */
  passK: number[];
  progress: number;
  byPawl: number;
  /** Means over the seeds. */
  effort: Effort;
  /** Null with no good decision, or with nothing reported. */
  perGood: Record<"requests" | "tokens" | "usd", number | null>;
  windows: Array<{ from: number; to: number } & Record<Measure, number>>;
  /** Totals over the seeds. */
  failures: Record<FailureKind, number>;
}

export interface Comparison extends Record<Measure, Estimate> {
  condition: Condition;
  /** The seeds and the items that both sides have. */
  seeds: number;
  items: number;
}

/** `report.json`. Later releases read it with --against, so fields are only ever added. */
export interface Report {
  format: 1;
  procedure: string;
  agent: string;
  items: number;
  /** Why some trials have not run, or null. */
  stopped: string | null;
  rubric: Rubric;
  commonest: { label: JsonObject; share: number };
  conditions: Summary[];
  /** `reference` less each other condition. */
  reference: Condition | null;
  differences: Comparison[];
  trials: ScoredTrial[];
}

/** All that pairing needs of a trial. */
export type Outcomes = { seed: number; items: ReadonlyArray<Pick<ItemScore, "key" | "faithful" | "correct">> };

const WINDOW = 50;

export function reportOf(subject: Subject, labels: Labels, agent: string, { trials, stopped }: Evaluation): Report {
  const scored = trials.map(({ calls, ...trial }) => {
    const ran = calls.filter(({ tool }) => !isAnswer(tool));
    return {
      ...trial,
      calls: { total: ran.length, byPawl: ran.filter(({ message }) => message === null).length },
      items: scoreTrial(subject, shuffled(subject.items, trial.seed), labels, calls),
    };
  });
  const conditions = [...new Set(scored.map(({ condition }) => condition))];
  const of = (name: Condition | null): ScoredTrial[] => scored.filter(({ condition }) => condition === name);
  const reference = conditions.includes("pawl") ? "pawl" : (conditions.at(-1) ?? null);
  return {
    format: 1,
    procedure: subject.procedure.name,
    agent,
    items: subject.items.length,
    stopped: stopped ?? null,
    rubric: subject.rubric,
    commonest: commonest(subject.items.map(({ key }) => labels.get(key) ?? {})),
    conditions: conditions.map((condition) => summarise(condition, of(condition))),
    reference,
    differences: conditions.flatMap((condition) =>
      condition === reference ? [] : (compare(condition, of(reference), of(condition)) ?? []),
    ),
    trials: scored,
  };
}

/** `a` less `b`, on the seeds and items that both have. Undefined if there are none. */
export function compare(condition: Condition, a: readonly Outcomes[], b: readonly Outcomes[]): Comparison | undefined {
  const seeds = a.map(({ seed }) => seed).filter((seed) => b.some((other) => other.seed === seed));
  const theirs = new Set(b[0]?.items.map(({ key }) => key));
  const keys = (a[0]?.items ?? []).map(({ key }) => key).filter((key) => theirs.has(key));
  if (seeds.length === 0 || keys.length === 0) return undefined;
  const paired = (trials: readonly Outcomes[]): Outcomes[] =>
    seeds.flatMap((seed) => trials.find((trial) => trial.seed === seed) ?? []);
  return {
    condition,
    seeds: seeds.length,
    items: keys.length,
    ...each((measure) => difference(grid(paired(a), keys, measure), grid(paired(b), keys, measure))),
  };
}

function summarise(condition: Condition, trials: readonly ScoredTrial[]): Summary {
  const keys = trials[0]?.items.map(({ key }) => key) ?? [];
  const items = trials.flatMap((trial) => trial.items);
  const total = (name: keyof Effort): number => sum(trials.map(({ effort }) => effort[name]));
  const good = sum(items.map((item) => outcome(item, "good")));
  const perGood = (name: keyof Effort): number | null => (good > 0 && total(name) > 0 ? total(name) / good : null);
  const names = Object.keys(NO_EFFORT) as Array<keyof Effort>;
  const windows = Array.from({ length: Math.ceil(keys.length / WINDOW) }, (_, index) => {
    const [from, to] = [index * WINDOW, Math.min(keys.length, (index + 1) * WINDOW)];
    const within = trials.flatMap((trial) => trial.items.slice(from, to));
    return { from: from + 1, to, ...each((measure) => mean(within.map((item) => outcome(item, measure)))) };
  });
  return {
    condition,
    seeds: trials.length,
    ...each((measure) => rate(grid(trials, keys, measure))),
    passK: passK(grid(trials, keys, "good")),
    progress: mean(items.map(({ progress }) => progress)),
    byPawl: sum(trials.map(({ calls }) => calls.byPawl)) / (sum(trials.map(({ calls }) => calls.total)) || 1),
    effort: recordOf(names, (name) => total(name) / trials.length),
    perGood: recordOf(["requests", "tokens", "usd"] as const, perGood),
    windows,
    failures: recordOf(FAILURE_KINDS, (kind) => items.filter(({ failure }) => failure?.kind === kind).length),
  };
}

function commonest(labels: readonly JsonObject[]): Report["commonest"] {
  const [[text, same] = ["{}", []]] = [...groupBy(labels, canonical)].sort(([, a], [, b]) => b.length - a.length);
  return { label: parseExact(text), share: same.length / labels.length };
}

function outcome({ faithful, correct }: Outcomes["items"][number], measure: Measure): number {
  return Number({ faithful, correct, good: faithful && correct }[measure]);
}

function grid(trials: readonly Outcomes[], keys: readonly string[], measure: Measure): Grid {
  return trials.map(({ items }) => {
    const outcomes = new Map(items.map((item) => [item.key, outcome(item, measure)]));
    return keys.map((key) => outcomes.get(key) ?? 0);
  });
}

function each<T>(compute: (measure: Measure) => T): Record<Measure, T> {
  return recordOf(MEASURES, compute);
}

function recordOf<Key extends string, T>(keys: readonly Key[], compute: (key: Key) => T): Record<Key, T> {
  return Object.fromEntries(keys.map((key) => [key, compute(key)])) as Record<Key, T>;
}
