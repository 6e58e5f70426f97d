import { asText, isObject, type Json, type JsonObject, objectOf, parseJson, valueAt } from "../../protocol/json.js";
import { shellArgsOf } from "../argv.js";
import { contentText, textOf } from "../payload.js";

/** The calls and outputs in a rollout, as Codex's hooks would have been told of them. */

export interface HookCall {
  name: string;
  input: JsonObject;
}

const SHELLS = ["exec_command", "shell_command", "shell", "local_shell", "container.exec"];
/** What comes before the text of an output. */
const HEAD = /^(?:(?:Chunk ID|Wall time|Exit code|Process \w+ with|Original token|Total output)[^\n]*\n)+Output:\n?/;
/** Some versions begin by repeating the command. */
const ECHO = /^Command: .*?\n(?=Chunk ID: )/s;

/** The calls behind one that the model has made. A patch that it types into the shell is a call too. */
export function hookCallsOf(namespace: string | undefined, name: string, input: JsonObject): HookCall[] {
  if (namespace?.startsWith("mcp__")) return [{ name: `${namespace.replace(/__$/, "")}__${name}`, input }];
  if (name === "apply_patch") return [patchCall(input.input)];
  if (!SHELLS.includes(name)) return [{ name: (namespace ?? "") + name, input }];
  const given = input.cmd ?? input.command ?? "";
  if (Array.isArray(given) && given[0] === "apply_patch") return [patchCall(given[1])];
  const args = Array.isArray(given) ? shellArgsOf(given) : { command: given };
  const patches = /^(cd [^\n]*&& *)?apply_?patch\b.*\*\*\* Begin Patch/s.test(asText(args.command ?? ""));
  return [{ name: "Bash", input: args }, ...(patches ? [patchCall(args.command)] : [])];
}

function patchCall(patch: Json | undefined): HookCall {
  return { name: "apply_patch", input: { command: patch ?? "" } };
}

/** `terminal` is set if the command is still running. */
export function outputOf(output: Json): { text: string; exit?: number; terminal?: string } {
  const whole = (contentText(output) ?? asText(output)).replace(ECHO, "");
  const wrapped = whole.startsWith('{"output":') ? (parseJson(whole) ?? null) : null;
  const status = valueAt(wrapped, "metadata.exit_code");
  if (typeof status === "number") return { text: asText(valueAt(wrapped, "output") ?? ""), exit: status };
  const [head = ""] = HEAD.exec(whole) ?? [];
  const exit = /^(?:Exit code:|Process exited with code) (-?\d+)$/m.exec(head)?.[1];
  return {
    text: whole.slice(head.length),
    exit: exit === undefined ? undefined : Number(exit),
    terminal: /^Process running with session ID (\d+)$/m.exec(head)?.[1],
  };
}

/** The call that an event says has ended, in the words of a paginated rollout or of an older one. */
export function scriptedCallOf(event: JsonObject): (HookCall & { response: Json; exit?: number }) | undefined {
  switch (event.type) {
    case "CommandExecution":
    case "exec_command_end": {
      const exit = typeof event.exit_code === "number" ? event.exit_code : undefined;
      const input = shellArgsOf([event.command ?? []].flat());
      return { name: "Bash", input, response: event.aggregated_output ?? "", exit };
    }
    case "FileChange":
    case "patch_apply_end": {
      const headers = Object.entries(objectOf(event.changes)).flatMap(([path, change]) => {
        const moved = textOf(valueAt(change, "move_path"));
        return [`*** Update File: ${path}`, ...(moved ? [`*** Move to: ${moved}`] : [])];
      });
      const applied = event.success ?? event.status === "completed";
      return { ...patchCall(headers.join("\n")), response: event.stderr ?? "", exit: applied ? 0 : 1 };
    }
    case "McpToolCall":
    case "mcp_tool_call_end": {
      const { server = "", tool = "", arguments: args } = isObject(event.invocation) ? event.invocation : event;
      const failure = event.error ?? valueAt(event, "result.Err");
      const returned = valueAt(event, "result.Ok") ?? event.result ?? null;
      const failed = event.status === "failed" && isObject(returned) ? { ...returned, isError: true } : returned;
      return {
        // Hooks know a tool by the name that the model was given.
        name: `mcp__${server}__${tool}`.replace(/\W/g, "_"),
        input: objectOf(args),
        response: failure ? { isError: true, content: [{ text: asText(failure) }] } : failed,
      };
    }
    case "WebSearch":
    case "web_search_end":
      return { name: "web_search", input: objectOf(event.action), response: "" };
    default:
      return undefined;
  }
}
