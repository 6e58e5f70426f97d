import { CHECK_KINDS, type Check, type CheckSyntax } from "../checks.js";
import type { Path } from "../document.js";
import type { Context, Sees } from "./context.js";

/** Where a list of checks stands. */
export type Place = "automatic" | "transition" | "require" | "expect";

type Kind = Check["kind"];

const KINDS = Object.keys(CHECK_KINDS) as Kind[];
const SEES: Record<Place, Sees> = { automatic: [], transition: [], require: ["args"], expect: ["args", "result"] };

export function compileChecks(context: Context, path: Path, checks: CheckSyntax[] | undefined, place: Place): Check[] {
  const compiled = (checks ?? []).flatMap((check, i) => compileCheck(context, [...path, i], check, place) ?? []);
  context.checks.push(...compiled);
  return compiled;
}

function compileCheck(context: Context, path: Path, syntax: CheckSyntax, place: Place): Check | undefined {
  const kind = kindIn(context, path, syntax, place);
  if (!kind) return undefined;
  const sees = SEES[place];
  const since = syntax.since && context.stateName([...path, "since"], syntax.since);
  const common = {
    id: path.join("."),
    path,
    if: syntax.if === undefined ? undefined : context.expression([...path, "if"], syntax.if, sees),
    message: syntax.message === undefined ? undefined : context.template([...path, "message"], syntax.message, sees),
    else: syntax.else && context.stateName([...path, "else"], syntax.else),
  };
  return { ...common, kind, ...CHECK_KINDS[kind].compile({ context, path, syntax, sees, since }) } as Check;
}

function kindIn({ file }: Context, path: Path, syntax: CheckSyntax, place: Place): Kind | undefined {
  const [kind, second] = KINDS.filter((key) => key in syntax);
  if (!kind) {
    file.report(path, "bad-check", "this check checks nothing", `give it one of: ${KINDS.join(", ")}`);
    return undefined;
  }
  const report = (key: string, message: string, fix: string): void =>
    file.report([...path, key], "bad-check", message, fix, "key");
  if (second) report(second, `one check has both "${kind}" and "${second}"`, "make each an entry of its own");
  for (const key of second ? [] : Object.keys(syntax)) {
    if ([kind, "if", "else", "message", "quote", ...CHECK_KINDS[kind].options].includes(key)) continue;
    const owners = KINDS.filter((owner) => CHECK_KINDS[owner].options.includes(key));
    report(key, `"${key}" does not go with "${kind}"`, `remove it, or use it with ${owners.join(" or ")}`);
  }
  if (place === "automatic" && !CHECK_KINDS[kind].automatic) {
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
  } else if (kind === "quota" && place !== "require") {
    report(kind, "a quota counts calls before they are made", "move it under a tool's require");
  } else if (kind === "called" && place === "automatic" && syntax.else) {
    report("else", "this would take the item away before it had made any call", "remove it");
  } else if (syntax.same && !SEES[place].includes("args")) {
    report(
      "same",
      '"same" compares with the current call, and a transition has none',
      "move this check into a contract",
    );
  }
  return kind;
}
