import type { Gate } from "../protocol/agent.js";
import type { Briefing, RunAccess } from "../protocol/operator.js";

/** One kind of agent, checked and ready to start. */
export interface Driver {
  /** Whether it can say what its tokens cost. */
  priced: boolean;
  /** The built-in tools that it has. */
  offers: readonly string[];
  /** Runs one context until it ends. Completion is read from the store, never from this. */
  work(context: Context): Promise<Ending>;
}

export interface Context {
  agent: string;
  /** What to tell the model first. */
  prompt: string;
  access: RunAccess;
  briefing: Briefing;
  gate: Gate;
  /** Whether this context's hooks have reached the daemon. */
  hooked(): Promise<boolean>;
  signal: AbortSignal;
}

export interface Ending {
  problem?: string;
  /** Another context would end the same way. */
  fatal?: boolean;
}
