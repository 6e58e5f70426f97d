import type { CallReport } from "../../protocol/agent.js";
import { asText, isObject, type Json, type JsonObject, objectOf, parseJson, valueAt } from "../../protocol/json.js";
import { type History, hasCallIn, objectsIn, type PastCall, proxiedTool, timeOf } from "../history.js";
import { textOf } from "../payload.js";
import { plainReport, Recorder } from "../recorder.js";
import { type HookCall, hookCallsOf, outputOf, scriptedCallOf } from "./items.js";
import { isBookkeeping, isProxied, toCalls, toReport } from "./tools.js";

/** Reads Codex's rollouts. */

/** Runs the model's JavaScript. The calls that it makes are events, with ids that begin with `exec-`. */
const SCRIPT = "exec";
/** These only look at what an earlier call has started, or for a tool. No hook sees them. */
const UNHOOKED = [SCRIPT, "wait", "write_stdin", "tool_search"];
/** The tools whose calls from a script every rollout keeps. */
const ALWAYS_KEPT = /^(apply_patch|mcp__\w+|web__run)$/;

export const history: History = {
  read(rows) {
    const [first = {}] = rows;
    // The earliest versions wrote a head, and then each item bare.
    const bare = "instructions" in first && "id" in first && "timestamp" in first && rows.length > 1;
    if (!bare && !rows.some(({ type }) => type === "session_meta" || type === "response_item")) return undefined;
    const head = rows.find(({ type }) => type === "session_meta")?.payload;
    const meta = objectOf(head);
    const reader = new Reader(meta);
    for (const row of rows) reader.read(bare ? { type: "response_item", payload: row } : row);
    const opening = bare ? textOf(valueAt(rows.find(({ role }) => role) ?? {}, "content.0.text")) : undefined;
    return reader.recorder.finish({
      id: textOf(meta.id),
      parent: textOf(valueAt(meta, "source.subagent.thread_spawn.parent_thread_id")),
      subagents: [...reader.subagents],
      workspace: textOf(meta.cwd) ?? /<cwd>(.+)<\/cwd>/.exec(opening ?? "")?.[1],
    });
  },
};

class Reader {
  readonly recorder = new Recorder();
  readonly subagents = new Set<string>();
  /** The calls that have no output yet. The model speaks again once there is none. */
  private readonly unanswered = new Map<string, { name: string; input: JsonObject; hooked: HookCall[] }>();
  /** What the servers returned, which has more than the model was shown. */
  private readonly served = new Map<string, Json>();
  /** The commands that outlasted their call, by the id of their terminal. */
  private readonly running = new Map<string, { id: string; text: string }>();
  private round = 0;
  private cwd?: string;

  constructor(private readonly meta: JsonObject) {}

  read({ type, payload, timestamp }: JsonObject): void {
    if (!isObject(payload)) return;
    this.recorder.at = timeOf(timestamp);
    if (type === "response_item") this.readItem(payload);
    else if (type === "event_msg") this.readEvent(isObject(payload.item) ? payload.item : payload);
    else if (type === "turn_context") this.cwd = textOf(payload.cwd);
    else if (type !== "compacted" && hasCallIn(payload)) this.recorder.unread(`a row of type ${asText(type ?? null)}`);
  }

  private readItem(item: JsonObject): void {
    const type = textOf(item.type) ?? "";
    if (type.endsWith("_call")) this.readCall(item, type);
    else if (type.endsWith("_output")) this.readOutput(asText(item.call_id ?? ""), item.output ?? "");
    else if (item.role === "user") {
      this.unanswered.clear();
      this.recorder.prompt();
    } else if (item.role === "assistant") {
      this.recorder.reply(this.unanswered.size > 0 ? this.round : ++this.round);
      for (const { text } of objectsIn(item.content)) this.recorder.say(text);
    } else if (item.call_id || hasCallIn(item)) this.recorder.unread(`an item of type ${type}`);
  }

  private readCall(item: JsonObject, type: string): void {
    const id = asText(item.call_id ?? item.id ?? "");
    const name = item.name ?? type.replace(/_call$/, "");
    const given = type === "custom_tool_call" ? { input: item.input ?? "" } : (item.arguments ?? item.action);
    this.recorder.reply(this.round);
    this.recorder.call(id, name, given, (name, input) => {
      const plain = item.namespace ? "" : name;
      if (plain === SCRIPT) this.checkScript(asText(input.input ?? ""));
      if (plain === "write_stdin" && /[^\p{Cc}]/u.test(textOf(input.chars) ?? ""))
        this.recorder.unread("text that was typed into an open terminal");
      const hooked = UNHOOKED.includes(plain) ? [] : hookCallsOf(textOf(item.namespace), name, input);
      if (item.call_id) this.unanswered.set(id, { name, input, hooked });
      return hooked.flatMap((call) => this.callsOf(call));
    });
    // The provider has carried it out, and gives no output.
    if (!item.call_id) this.recorder.result(id, () => plainReport(item.result, item.status === "failed"));
  }

  private readOutput(id: string, output: Json): void {
    const call = this.unanswered.get(id);
    if (this.unanswered.delete(id) && this.unanswered.size === 0) this.round++;
    const { text, exit, terminal } = outputOf(output);
    const name = call?.hooked.at(-1)?.name ?? "";
    if (call?.name === "spawn_agent") this.noteSubagent(valueAt(parseJson(text) ?? null, "agent_id"));
    if (name === "Bash" && terminal !== undefined) {
      this.running.set(terminal, { id, text });
      return;
    }
    this.recorder.result(id, () => reportOf(name, this.served.get(id) ?? text, exit));
    const earlier = call?.name === "write_stdin" && this.running.get(asText(call.input.session_id ?? ""));
    if (earlier) earlier.text += text;
    if (earlier && exit !== undefined) this.recorder.result(earlier.id, () => reportOf("Bash", earlier.text, exit));
  }

  private readEvent(event: JsonObject): void {
    if (event.type === "turn_aborted") this.recorder.interrupt();
    if (event.kind === "started") this.noteSubagent(event.agent_thread_id);
    const call = scriptedCallOf(event);
    const id = asText(event.call_id ?? event.id ?? "");
    if (!call) return;
    if (id.startsWith("exec-")) {
      this.recorder.call(id, call.name, call.input, () => this.callsOf(call));
      this.recorder.result(id, () => reportOf(call.name, call.response, call.exit));
    } else if (call.name.startsWith("mcp__")) this.served.set(id, call.response);
  }

  /** Only a paginated rollout keeps the commands that a script has run. */
  private checkScript(code: string): void {
    const keepsCommands = this.meta.history_mode === "paginated";
    const named = [...code.matchAll(/\btools(?:\.(\w+)|\[)/g)].map(([, name = "exec_command"]) => name);
    for (const name of new Set(named)) {
      const kept = ALWAYS_KEPT.test(name) || (keepsCommands && name === "exec_command");
      if (!kept && !isBookkeeping(name) && !UNHOOKED.includes(name))
        this.recorder.unread(`a script's calls of ${name}, which the rollout doesn't record`);
    }
  }

  private noteSubagent(id: Json | undefined): void {
    if (typeof id === "string") this.subagents.add(id);
  }

  private callsOf({ name, input }: HookCall): PastCall[] {
    if (isBookkeeping(name)) return [];
    return toCalls(name, input).map(({ tool, args }) => ({
      tool: isProxied(name) ? proxiedTool(tool) : tool,
      args,
      cwd: this.cwd,
    }));
  }
}

/** A patch that fails gets no hook, so the adapter takes any patch that it is told of for one that was applied. */
function reportOf(name: string, response: Json, exit: number | undefined): CallReport {
  return name === "apply_patch" && exit !== 0 ? plainReport(response, true) : toReport(name, response, exit);
}
