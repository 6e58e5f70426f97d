import type { Price } from "../protocol/price.js";
/** The library's public types. They name none of Pawl's inner ones, which are free to change. */

/** One agent's conversation. An adapter takes it, and holds that agent to the procedure. */
export interface Context {
  /** The key of the item that it starts on. */
  readonly item: string;
  /** What to tell the model first: the item, its state and the evidence so far. */
  readonly prompt: string;
  /** The folder to work in, if that item has a worktree of its own. */
  readonly workspace: string | undefined;
  /** The `agent` that the item's state names, if it names one. Choose the model by it. */
  readonly agent: string | undefined;
  /** A context for one helper that a tool starts. It shares the item, and can neither claim nor advance. */
  subagent(): Promise<Context>;
}

export interface AttachedRun {
  /**
   * Calls `agent` with a new context for as long as there is an item to hand out, and frees each context's item however
   * `agent` ends. That it resolves doesn't mean that the items are done: the run's status says so.
   */
  work(agent: (context: Context) => unknown): Promise<void>;
}

export interface Run extends AttachedRun {
  readonly id: string;
  /** With `token`, lets another process attach. */
  readonly url: string;
  readonly token: string;
  /** As `pawl status --json`. */
  status(): Promise<RunStatus>;
  /** As `pawl results --json`. */
  results(): Promise<ItemResult[]>;
  /** As `pawl add`, for objects or single values. One that is bad adds none. Call `work` again to have them done. */
  add(items: readonly unknown[]): Promise<{ added: number; known: number }>;
  /** Lets go of the `store`, and of its servers. A run on the daemon needs no closing, and stays open. */
  close(): Promise<void>;
}

export interface RunStatus {
  status: "running" | "waiting" | "incomplete" | "finished";
  counts: Record<"total" | ItemResult["status"], number>;
  /** Why an incomplete run stopped. */
  reason: string | null;
  /** What each model has used, of those whose library names them. */
  models?: Record<string, { tokens: number; usd: number }>;
}

export interface ItemResult {
  key: string;
  status: "pending" | "active" | "waiting" | "done" | "failed" | "skipped";
  output: Record<string, unknown> | null;
  reason: string | null;
}

export interface AttachOptions {
  /** Dollars for a million tokens, in place of the bundled list. A limit on `usd` needs it. */
  price?: Price;
}

export interface ResumeOptions extends AttachOptions {
  /** Holds the run in this process, with its record in this folder. Without it the daemon holds the run. */
  store?: string;
}

export interface OpenOptions extends ResumeOptions {
  /** A file of items, in place of the procedure's own. */
  items?: string;
  params?: Record<string, unknown>;
  /** As `--skip-done`. */
  skipDone?: boolean;
  /** Where relative paths start and checks run. By default, the current folder. */
  workspace?: string;
  /** Items for each context. The default is 1, and 0 is no limit. */
  fresh?: number;
  /** PROVIDER/MODEL, for `judge` checks. */
  judge?: string;
}

/** Throw this from a tool that failed and did nothing, so that an irreversible call may be made again. */
export class ToolError extends Error {
  override name = "ToolError";
}
