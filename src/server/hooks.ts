import { statusOf } from "../engine/run/state.js";
import { bindingPath, removeBinding } from "../hosts/binding.js";
import { onHook as claude } from "../hosts/claude/hooks.js";
import { onHook as codex } from "../hosts/codex/hooks.js";
import { onHook as gemini } from "../hosts/gemini/hooks.js";
import { GATES_STOP, type HostName, isHost } from "../hosts/names.js";
import { asPayload } from "../hosts/payload.js";
import type { FollowingPort } from "../hosts/port.js";
import type { JsonObject } from "../protocol/json.js";
import type { Fronting } from "../runtime/fronting.js";
import type { Session } from "../runtime/session.js";
import { HttpError } from "./http.js";
import type { CallRelay } from "./relay.js";

const ADAPTERS: Record<HostName, (payload: unknown, port: FollowingPort) => Promise<JsonObject>> = {
  claude,
  codex,
  gemini,
};

/** Gives a hook's input to its host's adapter. `route` is the host, and from a command hook `/AGENT` after it. */
export function adapt(route: string, input: unknown, run: Fronting, relay: CallRelay): Promise<JsonObject> {
  const { host, agent, interactive } = senderOf(route, run);
  const port = { gate: run.run.handle, relay, agent, interactive, price: run.price, memory: relay.memory };
  return ADAPTERS[host](asPayload(input), port);
}

/** As `adapt`, on a daemon, where a person may be driving the conversation. */
export async function onHook(route: string, input: unknown, session: Session, relay: CallRelay): Promise<JsonObject> {
  const { host, agent, interactive } = senderOf(route, session);
  const output = await adapt(route, input, session, relay);
  const turnEnded = GATES_STOP.includes(String(asPayload(input).hook_event_name)) && output.decision === undefined;
  return interactive && turnEnded ? afterTurn(session, host, agent) : output;
}

function senderOf(route: string, { driven }: Fronting): { host: HostName; agent: string; interactive: boolean } {
  const [host = "", agent = ""] = route.split("/");
  if (!isHost(host) || (host !== "claude" && !/^[\w-]+$/.test(agent)))
    throw new HttpError(404, `there are no hooks for "${route}"`);
  return { host, agent, interactive: agent !== "" && !driven };
}

/** Tells the person where the run stands, and frees the conversation of one that has finished. */
function afterTurn({ ledger, record, run }: Session, host: HostName, agent: string): JsonObject {
  const { counts, halted } = ledger.run;
  const finished = statusOf(ledger.run) === "finished";
  if (finished) removeBinding(bindingPath(run.setting.home, host, agent));
  const resume = `${host === "claude" ? "/" : ""}pawl resume ${record.id}`;
  const next = [
    finished && `The run has finished, and this conversation is free of it. See \`pawl results ${record.id}\`.`,
    halted && `It has stopped: ${halted}. To go on, type: ${resume}`,
    counts.waiting > 0 && `${counts.waiting} waiting. \`pawl status\` in a terminal shows what for.`,
    ledger.agent(agent)?.dismissed && `The rest needs a fresh context. Start a new conversation, and type: ${resume}`,
  ].find(Boolean);
  const failed = counts.failed > 0 ? `, ${counts.failed} failed` : "";
  return { systemMessage: `Pawl: ${counts.done} of ${counts.total} done${failed}. ${next || ""}`.trim() };
}
