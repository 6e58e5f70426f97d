import { setImmediate as breathe } from "node:timers/promises";
import { demandHostOf } from "../hosts/registry.js";
import { HttpError, InputError } from "../protocol/errors.js";
import type { OperatorReply, OperatorRequest } from "../protocol/operator.js";
import type { Session } from "../runtime/session.js";
import { actorOf } from "./callers.js";
import type { Caller } from "./routes.js";

export async function retryFailed(
  session: Session,
  { keys, text, runs, by }: OperatorRequest<"retryFailed">,
  caller: Caller,
): Promise<OperatorReply<"retryFailed">> {
  demandAgent(session, runs, caller);
  const { repository } = session;
  const outcome = { retried: [] as string[], left: [] as string[] };
  const retry = (key: string): void => {
    const verdict = session.run.execute({
      type: "act",
      key,
      act: { act: "retry", text, runs },
      ...actorOf(caller, by),
    });
    if (verdict.ok) outcome.retried.push(key);
    else outcome.left.push(verdict.text ?? key);
  };
  const unstarted = repository.run.haltCode === "breaker" ? repository.keys(["fresh"]) : [];
  const replaced = new Set<string>();
  for (const key of keys ?? repository.keys(["failed"])) {
    await repository.load(key);
    // A child is retried through its parent, and somebody may have retried an item meanwhile.
    const { origin, status, people } = repository.item(key);
    if (origin || status !== "failed") continue;
    if (people.runs && people.runs !== runs) replaced.add(people.runs);
    retry(key);
    await breathe();
  }
  // Where an earlier retry's agent has failed until the run stopped, the items that still wait for it move too.
  for (const key of replaced.size > 0 ? unstarted : []) {
    await repository.load(key);
    const { people, failure } = repository.item(key);
    if (failure && replaced.has(people.runs ?? "")) retry(key);
    await breathe();
  }
  return outcome;
}

/** Throws unless this caller can have a retry made by the agent `runs`. Only a runner can tell whether that works. */
export function demandAgent({ driven, record }: Session, runs: string | undefined, { name, groups }: Caller): void {
  if (runs === undefined) return;
  if (groups) throw new HttpError(403, `${name} may retry items, and only the operator may choose their agent`);
  if (!driven)
    throw new InputError(`run ${record.id} has its own agent. \`pawl resume --agent\` has Pawl drive it with another.`);
  demandHostOf(runs);
}
