import { randomUUID } from "node:crypto";
import { HOOKED_META, likenessOf } from "../../hosts/port.js";
import { HOSTS, viewerOf } from "../../hosts/registry.js";
import { VIEWER_META, type Viewer } from "../../hosts/visibility.js";
import { type Caller, MCP_META } from "../../protocol/agent.js";
import { parseCaller } from "../../protocol/agent-schemas.js";
import type { JsonObject } from "../../protocol/json.js";
import type { CallRelay } from "./relay.js";

/** The agent that a client is taken for when it doesn't say who it is. */
export const ANONYMOUS = "mcp";

const CALL_IDS = HOSTS.flatMap(({ mcp }) => mcp.callId ?? []);

export interface Incoming {
  id: string;
  caller: Caller;
  /** Set when a hook announced the call, and will carry Pawl's note on it. */
  resultMax?: number;
  /** What its model is shown of a result, if that is known. */
  viewer?: Viewer;
}

export interface Arrival {
  /** The tool's name, as the gateway lists it. */
  name: string;
  args: object;
  meta: Record<string, unknown>;
  /** The `Pawl-Agent` header. */
  header: string | undefined;
}

/** Who made a call that has reached the gateway. `driven`: a runner starts this run's agents. */
export function identify({ name, args, meta, header }: Arrival, relay: CallRelay, driven: boolean): Incoming {
  const hooked = meta[HOOKED_META] === true;
  const hostId =
    CALL_IDS.map((key) => meta[key]).find((id) => id !== undefined && id !== null) ??
    (hooked ? relay.claim(likenessOf(header ?? "", name, args as JsonObject)) : undefined);
  const announced = typeof hostId === "string" ? relay.announced(hostId) : undefined;
  if (announced) return { ...announced, id: String(hostId) };
  const agent = meta[MCP_META.agent] ?? header;
  // With no hook to name its round, the call would escape the round rule.
  if (hooked || (agent === undefined && driven)) throw new Error("no hook announced it. Send it again.");
  const { id, ...caller } = parseCaller({
    agent: agent ?? ANONYMOUS,
    round: meta[MCP_META.round],
    id: meta[MCP_META.id] ?? randomUUID(),
  });
  return { id, caller, viewer: viewerOf(meta[VIEWER_META]) };
}
