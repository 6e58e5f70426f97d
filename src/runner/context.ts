import type { AgentRequest, Gate } from "../protocol/agent.js";
import type { Context, Driver, Ending } from "../protocol/driver.js";
import { messageOf } from "../protocol/errors.js";

/** How long a context that has lost its work gets to end by itself. */
export const STRANDED_MS = 5000;

/**
 * Sees one context from its brief to its end, under `pawl run` or on a worker. It is `idle` if it was handed no item.
 * The caller sends `leave`, since each has its own answer to a request that fails.
 */
export async function superviseContext(
  driver: Pick<Driver, "work">,
  context: Omit<Context, "prompt" | "workspace">,
): Promise<{ ending: Ending; idle: boolean; leave: AgentRequest }> {
  const { agent, briefing, signal } = context;
  // A request may be waiting on a long check, which leaving the item cancels.
  const gate: Gate = (request) =>
    request.route === "usage" ? context.gate(request) : unlessAborted(context.gate(request), signal);
  let ending: Ending = {};
  let idle = false;
  try {
    const {
      ok,
      message: prompt,
      agent: runs,
      workspace = briefing.workspace,
    } = await gate({ route: "brief", agent, instructions: false });
    idle = !ok;
    if (ok) ending = await driver.work({ ...context, prompt, workspace, runs, gate });
  } catch (error) {
    ending = { problem: messageOf(error) };
  }
  const { problem, rejected } = ending;
  const interrupted = signal.aborted || problem !== undefined;
  return { ending, idle, leave: { route: "leave", agent, interrupted, ...(rejected && { rejected, text: problem }) } };
}

/** Stops waiting for work when `signal` aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
