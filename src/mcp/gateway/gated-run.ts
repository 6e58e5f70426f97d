import type { Procedure } from "../../procedure/model.js";
import type { Caller, Gate, Reply } from "../../protocol/agent.js";
import type { CallId } from "../../protocol/events.js";
import type { Json } from "../../protocol/json.js";
import type { Price } from "../../protocol/price.js";
import type { Servers } from "../upstream/servers.js";

/** All that the hooks and the MCP gateway need of a run. A daemon has it from the store, and a worker over its link. */
export interface GatedRun {
  readonly procedure: Procedure;
  readonly servers: Servers;
  readonly run: { handle: Gate };
  /** Whether a runner starts the agents. */
  readonly driven: boolean;
  /** Whether the gateway leaves out Pawl's own tools. */
  readonly bare: boolean;
  /** What the runner was told that this context's tokens cost. */
  priceOf(agent: string): Price | undefined;
  knows(agent: string): boolean;
  /** The agent at the top of a caller's context: itself, unless it is a subagent. */
  contextOf(caller: Caller): string;
  /** Undefined unless the call has been admitted. */
  recollect(call: CallId): Recollection | undefined;
}

/** How a call came out, if it has. */
export interface Recollection {
  reply?: Reply;
  result?: Json;
}
