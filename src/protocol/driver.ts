import type { Gate, Rejected } from "./agent.js";
import type { Briefing, RunAccess } from "./operator.js";

/** One kind of agent, checked and ready to start. */
export interface Driver {
  /** Whether it can say what its tokens cost. */
  priced: boolean;
  /** The size at which its contexts are renewed, unless the user says otherwise. 0 is never. */
  contextTokens: number;
  /** The built-in tools that it has. */
  offers: readonly string[];
  /** Runs one context until it ends. Completion is read from the store, never from this. */
  work(context: Context): Promise<Ending>;
  /** Starts a host ahead of its work, if the host can wait for its prompt. */
  standBy?(setting: Setting): Standby;
}

/** What a host needs to start. */
export type Setting = Pick<Context, "agent" | "workspace" | "access" | "briefing">;

/** A host that waits for its prompt. */
export interface Standby {
  /** False once it has exited. */
  readonly waiting: boolean;
  work(context: Context): Promise<Ending>;
  discard(): Promise<void>;
}

export interface Context {
  agent: string;
  /** The agent that it is to be, where that is not the run's own. */
  runs?: string;
  /** Its host, if that has been started already. */
  standby?: Standby;
  /** What to tell the model first. */
  prompt: string;
  /** The folder to work in. */
  workspace: string;
  access: RunAccess;
  briefing: Briefing;
  gate: Gate;
  /** Whether this context's hooks have reached the daemon. */
  hooked(): Promise<boolean>;
  /** Tells the user something that they should know while they wait. */
  say(text: string): void;
  signal: AbortSignal;
}

export interface Ending {
  problem?: string;
  /** The set-up is wrong, so another context would end the same way. */
  fatal?: boolean;
  /** A rate limit or an outage, which is worth waiting out. */
  transient?: boolean;
  /** When the usage limit that it met ends. */
  resetsAt?: number;
  /** The provider turned down this very conversation, and may well take another item's. */
  rejected?: Rejected;
  /** It has been waited out for long enough, unless the run is followed. */
  final?: boolean;
}
