import type { Caller } from "../protocol/agent.js";
import type { Port } from "./port.js";

/** Hosts move longer text from a hook into a file, which the procedure may not let the agent read. */
const CONTEXT_MAX = 9000;

/** Where the agent stands, for a context that has just begun or been compacted. */
export async function briefing({ gate, interactive }: Omit<Port, "relay">, caller: Caller): Promise<string> {
  const instructions = interactive === true && caller.parent === undefined;
  const { message } = await gate({ ...caller, route: "brief", instructions });
  return interactive && message.length > CONTEXT_MAX
    ? "You are working under Pawl, which holds you to a procedure. Call pawl_status first, for the instructions and your item."
    : message;
}
