import { existsSync, realpathSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Operator } from "../client/operator.js";
import { post } from "../client/post.js";
import { type Binding, listedMark, readBinding, removeBinding, writeBinding } from "../hosts/binding.js";
import { briefing } from "../hosts/briefing.js";
import { type HostFacts, typedIn } from "../hosts/facts.js";
import { forward } from "../hosts/forward.js";
import { guardOver } from "../hosts/guards.js";
import { context, field, textOf } from "../hosts/payload.js";
import { versionProblem } from "../hosts/versions.js";
import { hostProcess, hostProgram } from "../process/parent.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import type { RunAccess } from "../protocol/operator.js";
import { describeWait } from "../views/terminal/remedies.js";
import { summary } from "../views/terminal/status.js";
import { standingOf } from "./common.js";
import { openGuardRun } from "./guarded.js";
import { readTyped, type Typed } from "./typed.js";

/** The hooks by which a person binds a conversation to a run, and frees it. */

export interface Occasion {
  host: HostFacts;
  event: string;
  home: string;
  /** Of the conversation's binding, whether or not it has one. */
  path: string;
  payload: JsonObject;
}

const LEAVE_MS = 1000;
const WAITS_SHOWN = 3;
/** How long the host gets to fetch the run's tools, and then to take them in. */
const LISTING_POLLS = 100;
const POLL_MS = 50;
const TAKING_IN_MS = 400;

export async function attend(occasion: Occasion): Promise<JsonObject> {
  const { host, event, path, payload } = occasion;
  const bound = readBinding(path);
  if (event === "SessionEnd") {
    if (!bound) return {};
    if (bound.guard) removeBinding(path);
    else writeBinding(path, { ...bound, pid: undefined });
    await leave(bound);
    return {};
  }
  if (event === "SessionStart")
    return bound && bound.guard !== "silent" && payload.source === "compact" ? forward(host.name, bound, payload) : {};
  try {
    const typed = readTyped(textOf(payload.prompt) ?? "", host);
    if (typed) return await obey(typed, bound, occasion);
    return bound && !bound.guard ? await carryOn(bound, occasion) : await guardTurn(bound, occasion);
  } catch (error) {
    const wayOut = bound && !bound.guard ? `\nTo leave run ${bound.run}, type: ${typedIn(host, "stop")}` : "";
    return forPerson(`pawl: ${messageOf(error)}${wayOut}`);
  }
}

async function obey(typed: Typed, bound: Binding | undefined, occasion: Occasion): Promise<JsonObject> {
  const operator = new Operator(occasion.home);
  if (typed.verb === "stop") {
    const damaged = !bound && existsSync(occasion.path);
    removeBinding(occasion.path);
    if (!bound)
      return forPerson(
        damaged ? "This conversation is free of Pawl." : "No procedure is running in this conversation.",
      );
    await leave(bound, true);
    return forPerson(`This conversation is free of run ${bound.run}, which is kept and can be resumed.`);
  }
  const notes: string[] = [];
  const meant = async (): Promise<string> =>
    typed.subject ??
    bound?.run ??
    operator.latest(realpathSync(field(occasion.payload, "cwd")), (note) => notes.push(note));
  if (typed.verb === "status") {
    const status = await standingOf(operator, await meant(), 5);
    return forPerson([...notes, summary({ ...status, plans: [] })].join("\n"));
  }
  if (bound && !bound.guard && typed.verb === "start")
    throw new InputError(`this conversation is already in run ${bound.run}. Leave that first.`);
  await checkVersion(occasion.host);
  const access =
    typed.verb === "start"
      ? await open(typed, operator, occasion, (text) => notes.push(`Warning: ${text}`))
      : await reopen(await meant(), operator, occasion.host);
  if (bound) await leave(bound, true);
  const { agent } = await bind(access, operator, occasion);
  const said = await briefing({ gate: operator.gate(access), interactive: true }, { agent });
  return {
    ...context(occasion.event, said),
    systemMessage: [`Pawl: this conversation is now in run ${access.run}.`, ...notes].join("\n"),
  };
}

async function open(
  { subject, flags }: Typed,
  operator: Operator,
  { host, payload }: Occasion,
  warn: (text: string) => void,
): Promise<RunAccess> {
  const { openUndriven, requestOf } = await import("./open.js");
  process.chdir(field(payload, "cwd"));
  const { access } = await openUndriven({ ...requestOf(subject, flags), warn }, (limits) => {
    checkMeters(limits, host);
    return { operator };
  });
  return access;
}

async function reopen(name: string, operator: Operator, host: HostFacts): Promise<RunAccess> {
  const { run, metered, runner, fresh } = await operator.call("dispatch", { run: name });
  if ((await operator.call("status", { run })).status === "finished") throw new InputError(`run ${run} has finished`);
  checkMeters(metered, host);
  const dispatch = { fresh: runner ? 0 : fresh, upTo: null, runner: null };
  return operator.call("resume", { run, dispatch, env: process.env });
}

/** The hooks may have been installed for another copy of the host than the one that runs them. */
async function checkVersion(host: HostFacts): Promise<void> {
  const program = hostProgram(host.name);
  if (!program) return;
  const { versionOf } = await import("../hosts/launch/version.js");
  const problem = versionProblem(host, await versionOf(host, program, process.env), "install");
  if (problem) throw new InputError(problem);
}

function checkMeters(limits: string[], host: HostFacts): void {
  const unseen = limits.filter((limit) => limit === "usd" || !host.countsTokens);
  if (unseen.length > 0)
    throw new InputError(`the procedure limits ${unseen.join(" and ")}, which Pawl can't see here. Use \`pawl run\`.`);
}

/** Any other prompt in a bound conversation. It starts the daemon if need be, and hands over work that has come up. */
async function carryOn({ run }: Binding, occasion: Occasion): Promise<JsonObject> {
  const operator = new Operator(occasion.home);
  const status = await operator.call("status", { run }).catch(() => undefined);
  // The gates refuse by themselves while the daemon is away, and the person may well want to ask about that.
  if (!status)
    return {
      systemMessage: `Pawl can't reach run ${run}, so tools are refused. To leave it, type: ${typedIn(occasion.host, "stop")}`,
    };
  if (status.status === "finished") {
    removeBinding(occasion.path);
    return { systemMessage: `Pawl: run ${run} has finished, and this conversation is free of it.` };
  }
  const access = await operator.call("access", { run });
  const binding = await bind(access, operator, occasion);
  const { agent } = binding;
  const gate = operator.gate(access);
  if ((await gate({ route: "position", agent })).item !== null) return {};
  const { ok, message } = await gate({ route: "brief", agent, instructions: false });
  if (ok) return context(occasion.event, message);
  // Only now is it known that there is no item for this conversation, and the daemon can say why.
  const { systemMessage } = await forward(occasion.host.name, binding, occasion.payload);
  const waits = status.counts.waiting > 0 ? await operator.call("inbox", { run }) : [];
  const lines = [systemMessage, ...waits.slice(0, WAITS_SHOWN).flatMap(describeWait)].filter(Boolean);
  return lines.length > 0 ? { systemMessage: lines.join("\n") } : {};
}

/** A prompt in a conversation that is in no run of its own. If the project is guarded, this holds the turn that follows. */
async function guardTurn(bound: Binding | undefined, occasion: Occasion): Promise<JsonObject> {
  const { host, home, payload, event } = occasion;
  const cwd = textOf(payload.cwd);
  // The agents of `pawl run` have their own procedure.
  if (process.env.PAWL_AGENT_OF || !cwd || !existsSync(cwd)) return {};
  const guard = guardOver(home, host.name, realpathSync(cwd));
  if (!guard || (bound && (await isEcho(bound, occasion)))) return {};
  const operator = new Operator(home);
  try {
    if (!bound) await checkVersion(host);
    const { access, kind } = bound
      ? {
          access: await operator.call("endTurn", { run: bound.run, agent: bound.agent, env: process.env }),
          kind: bound.guard,
        }
      : await openGuardRun(guard, operator);
    const { agent } = await bind(access, operator, occasion, kind);
    if (kind === "silent") return {};
    return context(event, await briefing({ gate: operator.gate(access), interactive: !bound }, { agent }));
  } catch (error) {
    removeBinding(occasion.path);
    throw new Error(
      `this project's guard can't hold the turn: ${messageOf(error)}\nMend that, or run \`pawl guard ${host.name} --remove\` in a terminal.`,
    );
  }
}

/** Whether the prompt is Pawl's own refusal of a stop, and so part of the same turn. A daemon that is away has made none. */
async function isEcho(bound: Binding, { host, payload }: Occasion): Promise<boolean> {
  if (!host.echoesRefusals) return false;
  return forward(host.name, bound, payload).then(
    ({ echo }) => echo === true,
    () => false,
  );
}

async function bind(
  access: RunAccess,
  operator: Operator,
  { host, path, payload }: Occasion,
  guard?: Binding["guard"],
): Promise<Binding> {
  const before = readBinding(path);
  // Without it, Pawl's MCP server offers the host no tools.
  const pid = guard === "silent" ? "" : hostProcess();
  const unchanged = before?.url === access.url && before.pid === pid;
  const binding = unchanged ? before : await announce();
  // The adapter takes its bearings from this.
  await forward(host.name, binding, payload);
  return binding;

  async function announce(): Promise<Binding> {
    const { workspace, builtIn } = await operator.call("briefing", { run: access.run });
    const fresh = { ...access, agent: field(payload, "session_id"), workspace, tools: builtIn, pid, guard };
    rmSync(listedMark(path), { force: true });
    writeBinding(path, fresh);
    if (guard === "silent") return fresh;
    for (let polls = 0; polls < LISTING_POLLS && !existsSync(listedMark(path)); polls++) await sleep(POLL_MS);
    await sleep(TAKING_IN_MS);
    return fresh;
  }
}

/** With the daemon away there is nothing to tell: `resume` frees the item. */
async function leave({ url, token, agent }: Binding, interrupted = false): Promise<void> {
  await post(`${url}/leave`, token, { agent, interrupted }, AbortSignal.timeout(LEAVE_MS)).catch(() => {});
}

/** An answer that the model is not asked about. */
function forPerson(reason: string): JsonObject {
  return { decision: "block", reason };
}
