import { hash } from "node:crypto";
import type { AcceptedCall } from "../../procedure/expression/index.js";
import type {
  Action,
  CallId,
  ChildOutcome,
  Ending,
  FinalCheck,
  Hold,
  Origin,
  PlannedChild,
  Seen,
  Tried,
  Undone,
} from "../../protocol/events.js";
import type { Item } from "../../protocol/items.js";
import { canonical, type Json, type JsonObject, own } from "../../protocol/json.js";
import type { Result } from "../../protocol/operator.js";
import type { StoredValue } from "../../protocol/stored.js";
import type { Landing, Seed } from "../jobs.js";
import { type Phase, pending } from "./phase.js";

/** Reading `args` or `result` may fetch it from the store, and so does copying this with `...`. */
export interface Evidence extends AcceptedCall, CallId {
  /** Equal for the same tool, arguments and result. */
  signature: number;
  attempt: number;
  irreversible: boolean;
}

/** What guards see. A round keeps the one that it began with. */
export interface Position {
  state: string;
  /** The `seq` of this entry to the state. */
  visit: number;
  /** The `seq` of each state's last entry. */
  entered: Readonly<Record<string, number>>;
  calls: Readonly<Record<string, readonly Evidence[]>>;
  data: Readonly<Record<string, Json>>;
}

export interface OpenCall extends CallId {
  tool: string;
  args: JsonObject;
  /** Set if they are large, so that its evidence need not hold them. */
  storedArgs?: StoredValue;
  seq: number;
  at: number;
  attempt: number;
  visit: number;
  irreversible: boolean;
  /** The daemon itself is carrying it out. */
  proxied: boolean;
  /** Nobody is waiting for its result any more. */
  overdue: boolean;
  /** A retry or a rollback has gone back to before it. */
  undone?: boolean;
  /** What came back, where that left its outcome unknown. */
  said?: string;
  /** The files that a shell call redirects into. */
  edits?: readonly string[];
  /** What it has in the ledger, and since when. */
  holds?: readonly Hold[];
  heldAt?: number;
  /** It is a command, whose outcome is kept under this name. */
  as?: string;
}

/** An irreversible call that was closed without a receipt from the tool, which may still come. */
export interface Closed {
  call: OpenCall;
  ran: boolean;
  /** The person who said so, if one did. */
  by?: string;
}

export interface Spend {
  calls: number;
  minutes: number;
  tokens: number;
  usd: number;
}

export interface Worktree {
  id: string;
  base: string;
  /** Its files at the end, once they are merged or set aside to be picked from. */
  tree: string | null;
  /** What its merge left behind. */
  leftOut?: string[];
  /** Set once other work has landed before its own. `rounds` has the paths that had moved at each try. */
  recheck?: { checks: readonly FinalCheck[]; rounds: readonly string[][]; stage: "behind" | "due" | "passed" };
  /** The files that rebases have brought in as others left them. */
  hashes?: Readonly<Record<string, string | null>>;
  /** Set if its change is to be committed. */
  landing?: CommitState;
}

/** How far a worktree's change has come on its way to a branch. */
export interface CommitState {
  branch: string;
  /** How often it has joined the queue. */
  turns: number;
  /** Set while it is in the queue, or has lost its place and must join again. `moved`: others' files that it took in. */
  queued?: { moved: readonly string[]; behind: boolean };
  /** The files with which it last went back to the agent, and how many times in a row it did so with those. */
  refused?: { tree: string; times: number };
  commit?: string;
}

/** How a state was last left. `untouched`: the agent had changed no file since the state's `enter` commands. */
export interface Exit {
  from: string;
  to: string;
  on?: string;
  via?: string;
  visit: number;
  edits: number;
  untouched: boolean;
  /** The files that its checks saw, where that is known. */
  tree?: string;
}

export interface Child extends PlannedChild, Omit<ChildOutcome, "status"> {
  status: Ending | "blocked" | "running";
}

/** The children of one visit to a state. */
export interface ChildGroup {
  kind: "each" | "best_of";
  state: string;
  visit: number;
  serial: boolean;
  children: readonly Child[];
  over: boolean;
  /** Undefined until the pick, and null if there was nothing to pick. */
  winner?: string | null;
}

/** An item is its phase, its evidence, and one part for each other thing that the rules keep track of. */
export type ItemState = Item &
  Phase &
  Parts & {
    origin: Origin | null;
    /** The number of the latest lease, and the agent that had it. */
    lease: number;
    lastHolder: string | null;
    /** Of the procedure, from 1. */
    revision: number;
    /** Its data and payloads are gone. */
    erased: boolean;
    /** 0 until it is first claimed. */
    attempt: number;
    /** Set from a failed attempt until the next one starts. */
    failure: { reason: string; final: boolean; from?: string; keepFiles?: boolean } | null;
    /** Orders calls and state entries. */
    seq: number;
    /** Moves whenever a slow check's answer could go stale: on an edit, a shell call or a transition. */
    stamp: number;
    lastAt: number;
    position: Position;
    childGroup: ChildGroup | null;
    /** The outputs of done children, which a new plan keeps, by state and key. */
    kept: Readonly<Record<string, { visit: number; output: JsonObject | null }>>;
    /** What later contexts are told. */
    history: ReadonlyArray<{ kind: "failure" | "note" | "person"; text: string }>;
  };

interface Parts {
  inState: InState;
  calls: Calls;
  commands: Commands;
  files: Files;
  people: People;
  usage: Usage;
}

/** What starts again whenever it enters a state. */
interface InState {
  /** How many of the state's `enter` steps are done. */
  steps: number;
  /** Why a limit or an `else` sent it to this state, if one did. */
  diverted: string | null;
  byElse: boolean;
  /** What the rollback on entering it did. */
  undone: Undone | null;
  refusals: number;
  stops: number;
  /** Messages whose calls reached no tool. */
  wasted: number;
  lastRefusal: { cause: string; round?: string; inRound: number } | null;
  /** What has been refused since the last progress, the latest last. */
  refused: readonly Refused[];
  /** A refusal that the holder's context has had twice. */
  stuck: Refused | null;
  /** Those that ended earlier contexts. */
  lessons: readonly Refused[];
  /** Contexts that have outgrown the model's window since the last progress. */
  overflows: number;
  /** Why a guard of an automatic transition can't be evaluated on the evidence as it is. */
  checkError: string | null;
  /** The latest calls since an edit, to find loops in. */
  recent: ReadonlyArray<{ call: string; signature: number; at: number }>;
}

export interface Refused {
  tried: Tried;
  code?: string;
  cause: string;
  detail?: string;
  lease: number;
  round?: string;
}

/** Calls that are not evidence yet, and the model messages that they come in. */
interface Calls {
  rounds: Readonly<Record<string, { id: string; number: number; position: Position; seq: number }>>;
  open: Readonly<Record<string, OpenCall>>;
  closed: Readonly<Record<string, Closed>>;
  /** Late answers that went against how their calls were closed, in words for a person. */
  overturned: readonly string[];
  /** Calls that hold a slot, by tool, over all attempts. */
  slots: Readonly<Record<string, number>>;
}

/** What Pawl has run itself. */
interface Commands {
  ran: Readonly<Record<string, Json>>;
  /** When each of `ran` was run, and whether the next edit or shell call voids it. */
  runs: Readonly<Record<string, { seq: number; fragile: boolean }>>;
  /** The output of the last check that failed in this attempt. */
  lastDetail: string | null;
  /** The latest checks that failed, each as its command and the files that it failed on. */
  failed: readonly string[];
  flaky: boolean;
}

interface Files {
  /** What `changes` is measured from where it has no worktree, and `edits` at that time. */
  baseline: { tree: string; edits: number } | null;
  /** Its files when Pawl last looked. They may be otherwise once `edits` has moved on. */
  seen: (Seen & { visit: number; edits: number }) | null;
  /** The files that a `changes` check has put back in this attempt. */
  putBack: readonly string[];
  checkpoints: Readonly<Record<string, { visit: number; tree: string | null; landed?: readonly Landing[] }>>;
  /** The hashes that each `unchanged` check compares with. */
  snapshots: Readonly<Record<string, Record<string, string>>>;
  /** The shared workspace as the item last left it. */
  left: string | null;
  /** Nobody has worked on it for a time, and what changed in the workspace meanwhile is still to be noted. */
  rested: boolean;
  worktree: Worktree | null;
  /** Where a `best_of` winner's files are checked again. */
  staging: Worktree | null;
  /** What the next worktree starts from, after `retry --from`. */
  seed: Seed | null;
  exits: readonly Exit[];
  /** Its attempt has entered no state yet. */
  starting: boolean;
  /** Counts the calls and steps that may have changed files. */
  edits: number;
  /** One of the agent's calls may have changed files since the state's `enter` commands. */
  touched: boolean;
  /** Files are being merged. That can't be taken back, so nothing may end the attempt meanwhile. */
  merging: boolean;
  /** Why it was sent back from its merge, until the agent acts on that. */
  setback: string | null;
}

/** What people were asked, and what they said. */
interface People {
  /** Its latest wait: which one that is, when it began, and the evidence then. */
  asked: { number: number; at: number; position: Position } | null;
  /** Who has said yes to that so far, and for which of its terms. */
  votes: ReadonlyArray<{ by: string; rules: readonly string[] }>;
  approved: readonly Action[];
  /** The evidence that each approval was asked for on, by the fingerprint of its action. */
  shown: Readonly<Record<string, Position>>;
  rejected: ReadonlyArray<{ action: Action; text?: string; expired?: true }>;
  /** The agent that the latest retry named. */
  runs?: string;
}

/** What counts against its limits. */
interface Usage {
  spent: { item: Spend; state: Spend };
  visits: Readonly<Record<string, number>>;
  /** Item limits that have already led to `limits.then`. */
  renewed: readonly string[];
  retriesSpent: number;
  /** A context has been ended for repeating a refused call. */
  wasStuck: boolean;
  /** What would have been refused, in a run that is only observed. */
  flagged: number;
}

/** What a request spends. Minutes come from the clock. */
export type Spending = Partial<Omit<Spend, "minutes">>;

export const NOTHING_SPENT: Spend = { calls: 0, minutes: 0, tokens: 0, usd: 0 };

export const ON_ENTRY: InState = {
  steps: 0,
  diverted: null,
  byElse: false,
  undone: null,
  refusals: 0,
  stops: 0,
  wasted: 0,
  lastRefusal: null,
  refused: [],
  stuck: null,
  lessons: [],
  overflows: 0,
  checkError: null,
  recent: [],
};

export const AFTER_PROGRESS: Partial<InState> = {
  refusals: 0,
  stops: 0,
  wasted: 0,
  refused: [],
  stuck: null,
  overflows: 0,
};

export function newItem({ key, data }: Item, phase = pending("new")): ItemState {
  return {
    key,
    data,
    ...phase,
    origin: null,
    lease: 0,
    lastHolder: null,
    revision: 1,
    erased: false,
    attempt: 0,
    failure: null,
    seq: 0,
    stamp: 0,
    lastAt: 0,
    position: { state: "", visit: 0, entered: {}, calls: {}, data: {} },
    childGroup: null,
    kept: {},
    history: [],
    inState: ON_ENTRY,
    calls: { rounds: {}, open: {}, closed: {}, overturned: [], slots: {} },
    commands: { ran: {}, runs: {}, lastDetail: null, failed: [], flaky: false },
    files: {
      baseline: null,
      seen: null,
      putBack: [],
      checkpoints: {},
      snapshots: {},
      left: null,
      rested: false,
      worktree: null,
      staging: null,
      seed: null,
      exits: [],
      starting: false,
      edits: 0,
      touched: false,
      merging: false,
      setback: null,
    },
    people: { asked: null, votes: [], approved: [], shown: {}, rejected: [] },
    usage: {
      spent: { item: NOTHING_SPENT, state: NOTHING_SPENT },
      visits: {},
      renewed: [],
      retriesSpent: 0,
      wasStuck: false,
      flagged: 0,
    },
  };
}

export function resultOf(item: ItemState): Result {
  const { key, status, output, reason, wait, failure, calls, files, commands, revision } = item;
  const own = reason ?? wait?.text ?? failure?.reason ?? "";
  const late = calls.overturned.filter((text) => !own.includes(text));
  const said = item.erased ? "its data has been erased" : [own, ...late].filter(Boolean).join("; ") || null;
  const result = { key, status, output, reason: said, ...(revision > 1 && { revision }) };
  if (!files.seen || !hasEnded(status) || item.erased) return result;
  const { commit, branch } = files.worktree?.landing ?? {};
  const paths = files.seen.changes.map(({ path }) => path);
  return { ...result, ...(commit && { commit, branch }), files: paths, flaky: commands.flaky };
}

/** Its files, if Pawl has looked at them since they may last have changed. */
export function seenTree({ files: { seen, edits } }: ItemState): string | undefined {
  return seen?.edits === edits ? seen.tree : undefined;
}

/** The worktree that an item's files are in: its own, its parent's, or with null the run's workspace. */
export function folderOf(item: ItemState): string | null {
  return worktreeOf(item)?.id ?? item.origin?.folder ?? null;
}

export function worktreeOf({ files: { staging, worktree } }: ItemState): Worktree | null {
  return staging ?? worktree;
}

/** What its merge left behind, and the merges of the children whose work it kept. */
export function leftOutOf({ key, childGroup, files: { worktree } }: ItemState): NonNullable<ChildOutcome["leftOut"]> {
  const kept =
    childGroup?.children.filter((child) => childGroup.kind === "each" || child.key === childGroup.winner) ?? [];
  const own = worktree?.leftOut ? [{ key, paths: worktree.leftOut }] : [];
  return [...own, ...kept.flatMap(({ leftOut = [] }) => leftOut)];
}

export function hasIrreversibleOpen({ calls: { open } }: ItemState): boolean {
  return Object.values(open).some(({ irreversible }) => irreversible);
}

/** Names what an item waits for now, and no other wait of any item or run. */
export function waitId(run: string, { key, wait, people: { asked } }: ItemState): string | undefined {
  return wait && asked ? hash("sha256", canonical([run, key, asked.number, asked.at])).slice(0, 10) : undefined;
}

/** Whether an answer to this irreversible call would still be news. */
export function awaitsAnswer({ calls: { open, closed } }: ItemState, call: CallId): boolean {
  return open[callKey(call)]?.irreversible === true || callKey(call) in closed;
}

/** Names the `enter` step that is due. The ids of its calls start with this. */
export function stepId({ position, inState: { steps } }: ItemState, ahead = 0): string {
  return `enter ${position.visit}.${steps + ahead}`;
}

export function keptKey(state: string, key: string): string {
  return JSON.stringify([state, key]);
}

export function hasEnded(status: string): boolean {
  return status === "done" || status === "failed" || status === "skipped";
}

export function callKey({ agent, id }: CallId): string {
  return JSON.stringify([agent, id]);
}

export function fingerprint(...values: Json[]): string {
  return hash("sha256", canonical(values), "base64url").slice(0, 22);
}

/** For finding repeats, where thousands are compared and a rare clash is harmless. */
export function signatureOf(...values: Json[]): number {
  return Number.parseInt(hash("sha256", canonical(values)).slice(0, 13), 16);
}

export function sameAction(a: Action, b: Action): boolean {
  return canonical(a) === canonical(b);
}

/** Whether the agent's latest round has had nothing admitted, fired or refused. */
export function isIdle(item: ItemState, agent: string): boolean {
  const round = own(item.calls.rounds, agent);
  return round?.seq === item.seq && refusalsIn(item, agent, round.id) === 0;
}

/** How many refusals in a row this round has had. */
export function refusalsIn(item: ItemState, agent: string, round?: string): number {
  const { lastRefusal } = item.inState;
  return round !== undefined && lastRefusal?.round === roundKey(item, agent, round) ? lastRefusal.inRound : 0;
}

/** Tells rounds apart, for a client that gives every round one id and ends each with `end_round`. */
export function roundKey(item: ItemState, agent: string, round: string): string {
  return JSON.stringify([agent, round, own(item.calls.rounds, agent)?.number]);
}

/** Where the item stood when the agent's message began, if it has moved since. */
export function roundStart({ calls, position }: ItemState, agent: string, round?: string): Position | undefined {
  const began = round === undefined ? undefined : own(calls.rounds, agent)?.position;
  return began === position ? undefined : began;
}
