import type { Path } from "../document.js";
import type { Check, Command } from "../model.js";
import type { CheckSyntax, EnterSyntax } from "../syntax.js";
import { toolPattern } from "../tools.js";
import type { Context, Sees } from "./context.js";

/** Where a list of checks stands. */
export type Place = "automatic" | "transition" | "require" | "expect";

type Kind = Check["kind"];

const OPTIONS: Record<Kind, string[]> = {
  called: ["since", "same"],
  that: [],
  schema: [],
  command: ["fails", "timeout", "as"],
  unchanged: ["since"],
  grounded: [],
  judge: ["model", "timeout"],
  approval: [],
};
const KINDS = Object.keys(OPTIONS) as Kind[];
const SEES: Record<Place, Sees> = { automatic: [], transition: [], require: ["args"], expect: ["args", "result"] };

const COMMAND_SECONDS = 600;
const JUDGE_SECONDS = 120;

export function compileChecks(context: Context, path: Path, checks: CheckSyntax[] | undefined, place: Place): Check[] {
  const compiled = (checks ?? []).flatMap((check, i) => compileCheck(context, [...path, i], check, place) ?? []);
  context.checks.push(...compiled);
  return compiled;
}

export function compileCommand(context: Context, path: Path, syntax: EnterSyntax, sees: Sees): Command {
  const { command = "", as } = syntax;
  const seconds = context.seconds([...path, "timeout"], syntax.timeout, COMMAND_SECONDS);
  if (typeof command !== "string") {
    return {
      run: command.map((word, i) => context.template([...path, "command", i], String(word), sees)),
      seconds,
      as,
    };
  }
  // Other braces are left alone: `docker inspect --format '{{.Id}}'` is honest shell text.
  const template = command.search(/\{\{\s*[A-Za-z(]/);
  if (template >= 0) {
    const fix = 'use a variable such as "$PAWL_ITEM_VALUE", or give the command as a list of arguments';
    context.file.report(
      [...path, "command"],
      "template-in-shell",
      "shell text can't hold {{…}}: a value could become a command",
      fix,
      template,
    );
  }
  return { run: command, seconds, as };
}

function compileCheck(context: Context, path: Path, syntax: CheckSyntax, place: Place): Check | undefined {
  const kind = kindOf(context, path, syntax, place);
  if (!kind) return undefined;
  const sees = SEES[place];
  const at = [...path, kind];
  const since = syntax.since && context.stateName([...path, "since"], syntax.since);
  const common = {
    id: path.join("."),
    path,
    if: syntax.if === undefined ? undefined : context.expression([...path, "if"], syntax.if, sees),
    message: syntax.message === undefined ? undefined : context.template([...path, "message"], syntax.message, sees),
  };
  switch (kind) {
    case "called":
      return {
        ...common,
        kind,
        tools: [syntax.called ?? []].flat().map(toolPattern),
        since,
        same: [syntax.same ?? []].flat(),
      };
    case "that":
      return { ...common, kind, expression: context.expression(at, syntax.that ?? "", sees) };
    case "schema":
      return { ...common, kind, schema: context.schema(at, syntax.schema ?? {}) };
    case "command":
      return { ...common, kind, command: compileCommand(context, path, syntax, sees), fails: syntax.fails ?? false };
    case "unchanged":
      return {
        ...common,
        kind,
        since,
        globs: context.each(at, syntax.unchanged ?? [], (p, glob) => context.template(p, glob)),
      };
    case "grounded":
      return {
        ...common,
        kind,
        values: context.each(at, syntax.grounded ?? [], (p, source) => context.expression(p, source, sees)),
      };
    case "judge": {
      const seconds = context.seconds([...path, "timeout"], syntax.timeout, JUDGE_SECONDS);
      return {
        ...common,
        kind,
        criteria: context.template(at, syntax.judge ?? "", sees),
        model: syntax.model,
        seconds,
      };
    }
    case "approval":
      return { ...common, kind, question: context.template(at, syntax.approval ?? "", sees) };
  }
}

function kindOf({ file }: Context, path: Path, syntax: CheckSyntax, place: Place): Kind | undefined {
  const [kind, second] = KINDS.filter((key) => key in syntax);
  if (!kind) {
    file.report(path, "bad-check", "this check checks nothing", `give it one of: ${KINDS.join(", ")}`);
    return undefined;
  }
  const report = (key: string, message: string, fix: string): void =>
    file.report([...path, key], "bad-check", message, fix, "key");
  if (second) report(second, `one check has both "${kind}" and "${second}"`, "make each an entry of its own");
  for (const key of second ? [] : Object.keys(syntax)) {
    if ([kind, "if", "message", "quote", ...OPTIONS[kind]].includes(key)) continue;
    const owners = KINDS.filter((owner) => OPTIONS[owner].includes(key));
    report(key, `"${key}" does not go with "${kind}"`, `remove it, or use it with ${owners.join(" or ")}`);
  }
  if (place === "automatic" && kind !== "called" && kind !== "that") {
    report(
      kind,
      `an automatic transition holds only "called" and "that", not "${kind}"`,
      'add "on: stop" or "on: NAME" to the transition',
    );
  } else if (kind === "schema" && place !== "expect") {
    report(
      kind,
      '"schema" checks a result, and there is none here',
      "move it under a tool's expect, or use submit for a transition's data",
    );
  } else if (kind === "approval" && place === "expect") {
    report(kind, "an approval comes before an action, not after it", "move it under require");
  } else if (syntax.same && !SEES[place].includes("args")) {
    report(
      "same",
      '"same" compares with the current call, and a transition has none',
      "move this check into a contract",
    );
  }
  return kind;
}
