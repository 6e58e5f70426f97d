import { existsSync } from "node:fs";
import { statusOf } from "../engine/run/state.js";
import { turnKey } from "../engine/run/turns.js";
import { bindingPath, removeBinding } from "../hosts/binding.js";
import type { Host } from "../hosts/host.js";
import { asPayload } from "../hosts/payload.js";
import { hostNamed } from "../hosts/registry.js";
import type { GatedRun } from "../mcp/gateway/gated-run.js";
import type { CallRelay } from "../mcp/gateway/relay.js";
import { HttpError } from "../protocol/errors.js";
import { isObject, type Json, type JsonObject, valueAt } from "../protocol/json.js";
import type { Session } from "../runtime/session.js";
import { failures, whyBlocked } from "../views/blocked-conversation.js";

const adapters = new Map<Host, ReturnType<Host["hooks"]>>();

/** Gives a hook's input to its host's adapter. `route` is the host, and from a command hook `/AGENT` after it. */
export async function adapt(route: string, input: unknown, run: GatedRun, relay: CallRelay): Promise<JsonObject> {
  const { host, agent, interactive } = senderOf(route, run);
  const price = host.reportsCost ? undefined : run.priceOf(agent);
  const port = { gate: run.run.handle, relay, agent, interactive, price, memory: relay.memory };
  return (await adapterOf(host)).onHook(asPayload(input), port);
}

/** As `adapt`, on a daemon, where a person may be driving the conversation. */
export async function onHook(route: string, input: unknown, session: Session, relay: CallRelay): Promise<JsonObject> {
  const { host, agent, interactive } = senderOf(route, session);
  const output = await adapt(route, input, session, relay);
  const event = String(asPayload(input).hook_event_name);
  const turnEnded = event === host.events.stop && output.decision === undefined;
  const refused = Boolean(
    output.decision ?? output.stopReason ?? valueAt(output, "hookSpecificOutput.permissionDecision"),
  );
  if (!turnEnded && !refused && event !== host.events.prompt) return output;
  // A conversation stays bound when `pawl resume` hands its run to another agent.
  if (!interactive && !existsSync(bindingPath(session.run.config.home, host.name, agent) ?? "")) return output;
  if (session.run.config.guard) return turnEnded ? { ...output, ...afterGuardedTurn(session, agent) } : output;
  if (turnEnded) return { ...output, systemMessage: afterTurn(session, host, agent) };
  const notice = whyBlocked(session, host, agent);
  return notice ? withNotice(output, notice) : output;
}

/** Every hook comes this way, and `import()` takes longer than a decision even for a module that is loaded. */
function adapterOf(host: Host): ReturnType<Host["hooks"]> {
  const adapter = adapters.get(host) ?? host.hooks();
  adapters.set(host, adapter);
  return adapter;
}

function senderOf(route: string, { driven }: GatedRun): { host: Host; agent: string; interactive: boolean } {
  const [name = "", agent = ""] = route.split("/");
  const host = hostNamed(name);
  if (!host || (!host.httpHooks && !/^[\w-]+$/.test(agent)))
    throw new HttpError(404, `there are no hooks for "${route}"`);
  return { host, agent, interactive: agent !== "" && !driven };
}

/** Tells the person where the run stands, and frees the conversation of one that has finished. */
function afterTurn(session: Session, host: Host, agent: string): string {
  const { repository, record, run } = session;
  const { counts } = repository.run;
  const progress = `Pawl: ${counts.done} of ${counts.total} done${counts.failed > 0 ? `, ${counts.failed} failed` : ""}.`;
  if (statusOf(repository.run) === "finished") {
    removeBinding(bindingPath(run.config.home, host.name, agent));
    const free = `The run has finished, and this conversation is free of it. See \`pawl results ${record.id}\`.`;
    return [`${progress} ${free}`, ...failures(session)].join("\n");
  }
  const waiting =
    counts.waiting > 0 && `${counts.waiting} waiting. \`pawl inbox ${record.id}\` in a terminal shows what for.`;
  return [progress, whyBlocked(session, host, agent) ?? waiting].filter(Boolean).join(" ");
}

/** The person hears only of a turn that has ended without passing its checks. */
function afterGuardedTurn({ repository, run, record }: Session, agent: string): JsonObject {
  const { total, waiting } = repository.run.counts;
  if (waiting > 0)
    return {
      systemMessage: `Pawl: this turn waits for you. \`pawl inbox ${record.id}\` in a terminal shows what for.`,
    };
  const turn = total > 0 && run.view().agent(agent).dismissed ? repository.item(turnKey(total)) : undefined;
  if (turn?.status !== "failed") return {};
  return {
    systemMessage: repository.secrets.hide(
      `Pawl: this turn's changes did NOT pass: it ${turn.reason}. They are still in your files.`,
    ),
  };
}

/** A host without a screen shows the person only what the model says, so the model is told too. */
function withNotice(output: JsonObject, notice: string): JsonObject {
  const relayed = (reason: Json | undefined): string => `${reason}\nTell the person this:\n${notice}`;
  const { hookSpecificOutput: specific, reason } = output;
  return {
    ...output,
    ...(isObject(specific) && {
      hookSpecificOutput: { ...specific, permissionDecisionReason: relayed(specific.permissionDecisionReason) },
    }),
    ...(output.decision === "deny" && { reason: relayed(reason) }),
    systemMessage: `Pawl: ${notice}`,
  };
}
