import type { ItemsSpec } from "../protocol/items.js";
import type { JsonObject } from "../protocol/json.js";
import { hasMask } from "../protocol/masks.js";
import type { ServerSpec } from "../protocol/tools.js";
import type { Check } from "./checks.js";
import type { Location } from "./diagnostics.js";
import type { Path, YamlFile } from "./document.js";
import type { Expression, Reference } from "./expression/index.js";
import type { Schema } from "./json-schema.js";
import type { EnterSyntax, ProcedureSyntax } from "./syntax.js";
import type { Template } from "./template.js";
import type { ToolPattern } from "./tools.js";

/** A procedure file, compiled. */
export interface Procedure {
  name: string;
  instructions: string;
  /** Without `from`, the items come from the command line. */
  items?: Partial<ItemsSpec>;
  /** Its own defaults, under those that it inherits. */
  params: JsonObject;
  servers: Record<string, ServerSpec>;
  contracts: Contract[];
  start: string;
  states: ReadonlyMap<string, State>;
  output: ReadonlyMap<string, Expression>;
  limits: { item: Limits; run: Limits };
  retries: number;
  /** Each attempt works in a worktree of its own. */
  isolated: boolean;
  /** Its items are committed to a branch, and not merged into the workspace. */
  commit?: { branch?: Template; message?: Template };
  setup?: string;
  /** Whether it has a `changes` check, and whether an expression reads `changes`. */
  watches: { checks: boolean; lines: boolean };
  /** The ignored files that are linked into a worktree. */
  share: string[];
  /** Every procedure of the run, by its path from the first one's folder. The first is "". */
  library: ReadonlyMap<string, Procedure>;
  lets: ReadonlyMap<string, Expression>;
  /** For diagnostics: the file, and every expression in it with its place. */
  file: YamlFile;
  syntax: ProcedureSyntax;
  expressions: Array<{ expression: Expression; path: Path; offset: number }>;
  /** Every check in the file. */
  checks: Check[];
  /** The item columns that expressions read. */
  columns: Array<{ name: string; at: Location; optional: boolean }>;
}

export interface State {
  name: string;
  end?: "done" | "failed";
  do: Template;
  agent?: string;
  /** The state's own entries and the procedure's. */
  allow: Allow[];
  next: Transition[];
  enter: EnterStep[];
  limits: Limits;
  mayStop: boolean | "done";
}

export interface Allow {
  tool: ToolPattern;
  /** Path globs for a file tool, or command patterns for the shell. */
  only?: Array<Template | "readonly">;
}

export interface Transition {
  /** Its path in the file, joined by dots, as a check's is. */
  id: string;
  path: Path;
  to: string;
  on?: string;
  submit?: Schema;
  require: Check[];
}

export interface Contract {
  tool: ToolPattern;
  bind: ReadonlyMap<string, Expression>;
  require: Check[];
  expect: Check[];
  error?: Expression;
  calls?: number;
  irreversible: boolean;
  once?: Expression[];
}

/** Shell text, or an argument vector. */
export interface Command {
  run: string | Template[];
  seconds: number;
  as?: string;
}

/** Where a failure leads. `rule` is the place of the check or the step that has the `else`. */
export interface Fallback {
  state: string;
  rule: string;
}

export type EnterStep =
  | { kind: "snapshot"; check: Check & { kind: "unchanged" } }
  | { kind: "command"; command: Command; once?: Expression[]; else?: Fallback }
  | { kind: "call"; tool: string; args: ReadonlyMap<string, Expression>; else?: Fallback }
  | { kind: "fresh" }
  /** One that isn't `required` serves only `pawl retry --from`, and the item goes on without it. */
  | { kind: "checkpoint"; required: boolean }
  | { kind: "rollback"; state: string }
  | Delegation;

/** Work for child items. It is always a state's last step. */
export type Delegation = { procedure: string; with: ReadonlyMap<string, Expression> } & (
  | { kind: "each"; of: Expression; key?: string; needs?: string }
  | { kind: "best_of"; n: Expression; pick: Picking }
);

export type Picking =
  | { by: "first" }
  | { by: "vote" | "highest"; measure: Expression; lead?: number }
  | { by: "judge"; criteria: Template; model?: string; seconds: number };

export const LIMIT_NAMES = [
  "calls",
  "refusals",
  "stops",
  "repeats",
  "visits",
  "depth",
  "minutes",
  "tokens",
  "usd",
] as const;
export type LimitName = (typeof LIMIT_NAMES)[number];
/** `onward` is the file's `then`. An object with a `then` key would be taken for a promise. */
export type Limits = Partial<Record<LimitName, number>> & { onward?: string };

export const DEFAULT_LIMITS: Limits = { calls: 2000, refusals: 20, stops: 5, repeats: 5, visits: 100 };

/** How long `setup`, and each of the user's commit hooks, may take. */
export const SETUP_SECONDS = 3600;
export const HOOK_SECONDS = 1800;

/** Kept apart, so that a child that sets none has the run's own. */
export const DEFAULT_DEPTH = 5;

export function stateOf(procedure: Procedure, name: string): State {
  const state = procedure.states.get(name);
  if (state) return state;
  const fix = ". Set that variable as it was when the run began, run `pawl daemon stop`, and try again.";
  throw new Error(`procedure ${procedure.name} has no state "${name}"${hasMask(name) ? fix : ""}`);
}

export function allows({ allow }: State, tool: string): boolean {
  return allow.some((entry) => entry.tool.matches(tool));
}

/** The tools that Pawl calls itself when the state is entered. */
export function callsOnEntry({ enter }: State): string[] {
  return enter.flatMap((step) => (step.kind === "call" ? step.tool : []));
}

/** A state's `enter` steps as the file has them, but for `fresh`, each with its place. */
export function writtenSteps({ syntax }: Procedure, state: string): Array<EnterSyntax & { path: Path }> {
  const steps = [syntax.states[state]?.enter ?? []].flat();
  return steps.flatMap((step, i) => (step === "fresh" ? [] : { ...step, path: ["states", state, "enter", i] }));
}

export function contractsFor(procedure: Procedure, tool: string): Contract[] {
  return procedure.contracts.filter((contract) => contract.tool.matches(tool));
}

/** The arguments that `bind` settles by itself. A dotted path may be a nested field or a name, and so is left out. */
export function boundArguments(procedure: Procedure, tool: string): Map<string, Expression> {
  const readsArguments = (value: Expression): boolean =>
    readsOf(procedure, [value]).some(({ name }) => name === "args");
  const bindings = contractsFor(procedure, tool).flatMap(({ bind }) => [...bind]);
  return new Map(bindings.filter(([path, value]) => !/[.[]/.test(path) && !readsArguments(value)));
}

/** What expressions read, directly or through a `let`. */
export function readsOf(procedure: Pick<Procedure, "lets">, expressions: readonly Expression[]): Reference[] {
  return withLets(procedure, expressions).flatMap(({ references }) => references);
}

/** The expressions, and the `let`s that they reach. */
export function withLets({ lets }: Pick<Procedure, "lets">, expressions: readonly Expression[]): Expression[] {
  const reached = new Set(expressions);
  for (const { references } of reached) {
    for (const through of references.flatMap(({ name }) => lets.get(name) ?? [])) reached.add(through);
  }
  return [...reached];
}

export function readsChanges(procedure: Procedure, expressions: readonly Expression[]): boolean {
  return procedure.watches.lines && readsOf(procedure, expressions).some(({ name }) => name === "changes");
}

/** Whether `name` is set on the run, the item or any state. */
export function usesLimit(procedure: Procedure, name: LimitName): boolean {
  const scopes = [
    procedure.limits.run,
    procedure.limits.item,
    ...[...procedure.states.values()].map((state) => state.limits),
  ];
  return scopes.some((limits) => limits[name] !== undefined);
}
