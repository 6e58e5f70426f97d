import type { CallReport } from "../protocol/agent.js";
import type { Change, CommandOutcome, Seen, Undone } from "../protocol/events.js";
import type { JsonObject } from "../protocol/json.js";

/** Work that the engine can't do itself. It asks, and decides again once the answer is in. */
export type Job =
  | CommandJob
  /** With `known`, the paths of an earlier answer, ignored files that are new since then are left out. */
  | { kind: "hash"; cwd: string; globs: string[]; known?: string[] }
  | { kind: "judge"; model?: string; prompt: string; seconds: number }
  /** Have a model choose one of `count` candidates. */
  | { kind: "choose"; model?: string; prompt: string; count: number; seconds: number }
  /** A `folder` is a worktree's id, or null for the run's own workspace. One that is `optional` may be given up. */
  | {
      kind: "snapshot";
      folder: string | null;
      optional?: boolean;
      /** It is the checkpoint of this state. */
      state?: string;
      /** Work on the item goes on from here, so what has changed since it stopped is not its own. */
      resuming?: boolean;
      /** The worktree is about to be merged, so the answer may name what a merge leaves behind. */
      closing?: boolean;
    }
  /** Take back the item's own changes since the checkpoint of `state`. Asking again with the same `id` does nothing. */
  | { kind: "restore"; id: string; folder: string | null; state: string; tree: string; landed?: readonly Landing[] }
  /** As `restore`, for a person who has the item go back. It fails if another item was editing the folder meanwhile. */
  | { kind: "rewind"; folder: string | null; state: string; tree: string }
  /** Make a worktree with the files of `from` as they are, or with those of `seed`. */
  | { kind: "open"; id: string; from: string | null; seed?: Seed; share: string[] }
  /** Give the attempt `id` a worktree at the tip of a branch. */
  | { kind: "check_out"; id: string; branch: string; share: string[]; seed?: Seed }
  /** Compare a folder with `base`. With `clean`, first take out whatever a commit of it would lack. */
  | { kind: "look"; folder: string | null; base: string; lines: boolean; clean: boolean }
  /** Give `paths` the versions that `base` has, and keep a copy of those in `tree`. */
  | { kind: "put_back"; folder: string | null; base: string; tree: string; paths: string[] }
  /** Take back what checks have written in a worktree, which was at `tree` before them. */
  | { kind: "tidy"; folder: string; tree: string }
  /** Join the branch's queue, and put the change on top of those ahead. With `hook`, the pre-commit hook sees it first. */
  | { kind: "enqueue"; branch: string; change: Change; hook: boolean; hashed: boolean }
  /** Wait for those ahead, and commit the change. With no `message`, only leave the queue and wait for them. */
  | { kind: "land"; branch: string; change: Change; message?: string }
  /** Apply a change whole or not at all. Asking again for one that was applied does nothing. */
  | {
      kind: "merge";
      into: string | null;
      change: Change;
      /** Apply it only if the folder is still as the change's base has it, but for the paths in `ignore`. */
      checked?: { ignore: string[] };
      /** The worktree that the change was first made in, if that is another. */
      source?: string;
    }
  /** Merge into a worktree what has changed in `onto` since `base`. */
  | { kind: "rebase"; id: string; base: string; onto: string | null; hashed: boolean }
  | { kind: "diff"; change: Change }
  /** `context` is the agent that holds the item, whose session of the server is used. */
  | {
      kind: "call";
      id: string;
      tool: string;
      args: JsonObject;
      context?: string;
      irreversible?: boolean;
      /** Set for an `enter` command with `once`, which is run in place of a tool. */
      command?: CommandJob;
    }
  /** Find the real files behind paths, through symbolic links. */
  | { kind: "resolve"; paths: string[]; cwd: string }
  /** Wait a short while for these open calls to return, or the call that the `once` record `record` is of. */
  | { kind: "settle"; calls: string[]; record?: string };

export interface CommandJob {
  kind: "command";
  cwd: string;
  run: string | string[];
  env: Record<string, string>;
  seconds: number;
  /** The workspace, if `cwd` is a worktree that stands in for it. */
  copyOf?: string;
}

/** Others' work that a rebase brought into a worktree, as two snapshots. */
export type Landing = Omit<Change, "id">;

/** What a worktree starts from: the files `tree` with the work that has `landed` since, as a change from `base`. */
export type Seed = Landing & { landed?: readonly Landing[] };

export interface Answers {
  command: CommandOutcome;
  hash: Record<string, string>;
  judge: { met: boolean; reason: string };
  choose: { index: number; reason: string };
  snapshot: string | { tree: string; leftOut?: string[]; dropped?: string[] };
  restore: Undone | null;
  rewind: null;
  /** The snapshot that its change is measured from. */
  open: string;
  check_out: { id: string; base: string };
  look: Seen;
  put_back: null;
  tidy: null;
  /** The worktree as it now is. With `conflicts` or the output of a hook that `refused`, it has not joined. */
  enqueue: {
    base: string;
    tree: string;
    moved: string[];
    hashes?: Record<string, string | null>;
    conflicts?: string[];
    refused?: string;
  };
  /** `behind`: the change's base is not the branch's tip. `waited` is in seconds. */
  land: { waited: number; behind?: boolean; commit?: string; refused?: string };
  /** The paths in conflict, or those in which the folder has moved on from what was checked. */
  merge: string[] | { moved: string[] };
  /** The paths in conflict, or the worktree's new base. */
  rebase: string[] | { base: string; hashes?: Record<string, string | null> };
  diff: string;
  call: CallReport;
  /** For each path, every file that it might mean. */
  resolve: string[][];
  settle: null;
}

export type Answer<Kind extends Job["kind"] = Job["kind"]> = { value: Answers[Kind] } | { problem: string };

export interface Need {
  id: string;
  item: string;
  job: Job;
  /** The item's stamp when it asked. If that has moved on by the time of the answer, the answer is void. */
  stamp: number;
  /** Part of entering a state, which only one request at a time may carry out. */
  exclusive: boolean;
  /** Jobs that will be asked for next, and may be carried out at the same time. */
  beside?: Need[];
}

/** The answers that one request has had. None is kept for a later request. */
export type AnswerSheet = Record<string, { stamp: number; answer: Answer; tries: number; read?: boolean }>;

export function withAnswer(sheet: AnswerSheet, { id, stamp }: Need, answer: Answer): AnswerSheet {
  return { ...sheet, [id]: { stamp, answer, tries: (sheet[id]?.tries ?? 0) + 1 } };
}

/** Unwinds a decision that can't go on without a job. It never leaves the engine. */
export class Blocked {
  constructor(readonly need: Need) {}
}

/** What `decide` gives, or the job that it can't go on without. */
export function untilBlocked<T>(decide: () => T): T | { need: Need } {
  try {
    return decide();
  } catch (signal) {
    if (!(signal instanceof Blocked)) throw signal;
    return { need: signal.need };
  }
}
