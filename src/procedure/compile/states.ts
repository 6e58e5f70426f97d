import { parseAgent } from "../../protocol/agent-name.js";
import { HOST_SETTINGS } from "../../protocol/hosts.js";
import type { Path } from "../document.js";
import type { Allow, EnterStep, Limits, State, Transition } from "../model.js";
import { patternProblem } from "../shell/index.js";
import type { AllowSyntax, EnterSyntax, LimitsSyntax, StateSyntax, TransitionSyntax } from "../syntax.js";
import type { Template } from "../template.js";
import { alternatives, toolPattern } from "../tools.js";
import { compileChecks } from "./checks.js";
import { compileCommand } from "./command.js";
import type { Context } from "./context.js";
import { compileDelegation } from "./delegation.js";

export function compileState(context: Context, name: string, syntax: StateSyntax, everywhere: Allow[]): State {
  const path = ["states", name];
  if (syntax.end) {
    for (const key of Object.keys(syntax).filter((key) => key !== "end" && key !== "quote")) {
      context.file.report(
        [...path, key],
        "bad-state",
        `end state "${name}" can't have "${key}"`,
        "move it to a state before this one",
        "key",
      );
    }
  } else if (!syntax.next?.length && !syntax.may_stop) {
    context.file.report(
      path,
      "bad-state",
      `state "${name}" has no way out`,
      'add "next", or "end: done" or "end: failed"',
      "key",
    );
  }
  return {
    name,
    end: syntax.end,
    do: context.template([...path, "do"], syntax.do ?? ""),
    agent: syntax.agent === undefined ? undefined : agentName(context, [...path, "agent"], syntax.agent),
    allow: syntax.end ? [] : [...compileAllow(context, [...path, "allow"], syntax.allow), ...everywhere],
    next: (syntax.next ?? []).map((transition, i) => compileTransition(context, [...path, "next", i], transition)),
    enter: [
      ...[syntax.enter ?? []].flat().map((step, i) => compileEnter(context, [...path, "enter", i], step)),
      ...compileDelegation(context, path, syntax),
    ],
    limits: compileLimits(context, [...path, "limits"], syntax.limits),
    mayStop: syntax.may_stop ?? false,
  };
}

export function compileAllow(context: Context, path: Path, entries: AllowSyntax = []): Allow[] {
  return entries.flatMap((entry, i): Allow[] => {
    if (typeof entry === "string") return alternatives(entry).map((text) => ({ tool: toolPattern(text) }));
    return Object.entries(entry).map(([tool, only]) => ({
      tool: { text: tool, matches: (name) => name === tool },
      only: context.each([...path, i, tool], only, (at, text) =>
        tool === "shell" ? shellRule(context, at, text) : context.template(at, text),
      ),
    }));
  });
}

export function compileLimits(context: Context, path: Path, syntax: LimitsSyntax = {}): Limits {
  const { then: onward, ...amounts } = syntax;
  if (onward === undefined) return amounts;
  if (onward !== "ask") context.stateName([...path, "then"], onward);
  if (context.syntax.states[onward]?.end === "done") {
    context.file.report(
      [...path, "then"],
      "bad-limit",
      "passing a limit can't make an item done",
      'name another state, or "ask"',
    );
  }
  return { ...amounts, onward };
}

function agentName(context: Context, path: Path, name: string): string {
  const { host, model } = parseAgent(name);
  const hosts = Object.keys(HOST_SETTINGS);
  if (model === "" || (host !== undefined && !hosts.includes(host)))
    context.file.report(
      path,
      "wrong-value",
      `there is no agent "${name}"`,
      `write ${hosts.join(", ")}, HOST:MODEL or PROVIDER/MODEL`,
    );
  return name;
}

function shellRule(context: Context, path: Path, text: string): Template | "readonly" {
  if (text === "readonly") return text;
  const template = context.template(path, text);
  const problem = patternProblem(
    template.map((part) => (typeof part === "string" ? { text: part, literal: false } : { text: "x", literal: true })),
  );
  if (problem)
    context.file.report(
      path,
      "bad-pattern",
      `this shell pattern can never match: ${problem}`,
      'write one command, such as "npm test *"',
    );
  return template;
}

function compileTransition(context: Context, path: Path, syntax: TransitionSyntax): Transition {
  const { on, submit } = syntax;
  if (submit && (on === undefined || on === "stop")) {
    context.file.report(
      [...path, "submit"],
      "bad-transition",
      "only pawl_advance can submit data",
      'give the transition an "on: NAME"',
      "key",
    );
  }
  return {
    id: path.join("."),
    path,
    to: context.stateName([...path, "to"], syntax.to),
    on,
    submit: submit && context.schema([...path, "submit"], submit),
    require: compileChecks(
      context,
      [...path, "require"],
      syntax.require,
      on === undefined ? "automatic" : "transition",
    ),
  };
}

function compileEnter(context: Context, path: Path, syntax: EnterSyntax | "fresh"): EnterStep {
  if (syntax === "fresh") return { kind: "fresh" };
  const keys = syntax.rollback
    ? ["rollback"]
    : syntax.call
      ? ["call", "args", "else"]
      : ["command", "as", "timeout", "once", "else"];
  if (Object.keys(syntax).some((key) => !keys.includes(key)) || !(syntax.rollback ?? syntax.call ?? syntax.command)) {
    context.file.report(
      path,
      "bad-step",
      "this is not one step",
      syntax.call && syntax.once !== undefined
        ? `put once in the contract of ${syntax.call}, under tools`
        : "write { command, as }, { call, args }, { rollback } or fresh",
    );
  }
  if (syntax.rollback) return { kind: "rollback", state: context.stateName([...path, "rollback"], syntax.rollback) };
  const fallback =
    syntax.else === undefined
      ? undefined
      : { state: context.stateName([...path, "else"], syntax.else), rule: path.join(".") };
  if (syntax.call === undefined) {
    const once = syntax.once === undefined ? undefined : context.list([...path, "once"], syntax.once);
    return { kind: "command", command: compileCommand(context, path, syntax, []), once, else: fallback };
  }
  if (context.surroundings.servers.length === 0) {
    context.file.report(
      [...path, "call"],
      "bad-step",
      `no server offers "${syntax.call}"`,
      "declare its server under servers",
    );
  }
  return { kind: "call", tool: syntax.call, args: context.expressions([...path, "args"], syntax.args), else: fallback };
}
