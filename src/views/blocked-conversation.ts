import { clip, sentence } from "../engine/messages/clip.js";
import { statusOf } from "../engine/run/state.js";
import { type HostFacts, typedIn } from "../hosts/facts.js";
import type { Session } from "../runtime/session.js";

/** Tells a person why their conversation has no item, and so no tools, and how to go on. */

const REASON_MAX = 300;
const NAMED_MAX = 3;

/** Undefined while the conversation has an item to work on. */
export function whyBlocked(session: Session, host: HostFacts, agent: string): string | undefined {
  const { repository, record, run } = session;
  const lease = repository.agent(agent)?.lease;
  const held = lease && repository.item(lease.item);
  const holds = held?.holder === agent && held.lease === lease?.number;
  if ((holds && !repository.run.halted) || run.config.observe) return undefined;
  const leave = `Tools are refused here meanwhile. To leave run ${record.id} and get them back, type: ${typedIn(host, "stop")}`;
  return [...causes(session, host, agent), leave].join("\n");
}

/** The items that have failed for good, each with its reason. */
export function failures({ repository }: Session): string[] {
  return repository
    .keys(["failed"], NAMED_MAX)
    .map((key) => `Item ${key} failed: ${said(repository.secrets.hide(repository.item(key).reason ?? ""))}`);
}

function causes(session: Session, host: HostFacts, agent: string): string[] {
  const { repository, record, driven } = session;
  const { counts, halted, queues, alone } = repository.run;
  const resume = typedIn(host, `resume ${record.id}`);
  if (statusOf(repository.run) === "finished")
    return [...failures(session), "The run has finished, and frees this conversation when the turn ends."];
  if (halted) return [`The run has stopped: ${said(repository.secrets.hide(halted))} To go on, type: ${resume}`];
  if (driven) return ["`pawl resume` has handed the run to another agent."];

  const left = (repository.agent(agent)?.failed ?? [])
    .map((key) => repository.item(key))
    .filter(({ status }) => status === "pending");
  const lines = left
    .slice(-NAMED_MAX)
    .map(({ key, failure }) =>
      failure
        ? `The attempt at item ${key} is over: ${said(repository.secrets.hide(failure.reason))} To try again, here or with a fresh context in a new conversation, type: ${resume}`
        : `Item ${key} goes on in a fresh context. Start a new conversation, and type: ${resume}`,
    );
  if (counts.waiting > 0)
    lines.push(
      `${counts.waiting} waiting for a person. \`pawl inbox ${record.id}\` in a terminal shows what for, and how to answer. Then send any message here.`,
    );
  const ready = queues.answered + queues.fresh + queues.started + (alone === null ? queues.new : 0) - left.length;
  if (ready > 0) lines.push("To go on with the next item, send any message.");
  if (lines.length === 0) lines.push(`Other agents hold the rest of the items. To take them over, type: ${resume}`);
  return [...failures(session), ...lines];
}

function said(reason: string): string {
  return sentence(clip(reason, REASON_MAX));
}
