import { z } from "zod";
import { compileCommand } from "./compile/command.js";
import type { Context, Sees } from "./compile/context.js";
import type { Path } from "./document.js";
import type { Expression } from "./expression/index.js";
import type { Schema } from "./json-schema.js";
import type { Command } from "./model.js";
import {
  command,
  count,
  expression,
  expressions,
  jsonSchema,
  names,
  object,
  otherwise,
  quote,
  span,
  template,
  text,
  timeout,
} from "./syntax-parts.js";
import { type Template, templateText } from "./template.js";
import { type ToolPattern, toolPattern } from "./tools.js";

/** The kinds of check: how each is written, and what it compiles to. engine/checks decides whether one holds. */

export type Check = { id: string; path: Path; if?: Expression; message?: Template; else?: string } & (
  | { kind: "called"; tools: ToolPattern[]; since?: string; same: string[] }
  | { kind: "that"; expression: Expression }
  | { kind: "schema"; schema: Schema }
  | { kind: "command"; command: Command; fails: boolean }
  | { kind: "unchanged"; globs: Template[]; since?: string }
  | { kind: "changes"; only?: Template[]; protect: Template[] }
  | { kind: "grounded"; values: Expression[] }
  | { kind: "judge"; criteria: Template; model?: string; seconds: number }
  | { kind: "approval"; question: Template; by?: string[]; count: number; expires?: number }
  | {
      kind: "quota";
      name: string;
      by: Expression[];
      add?: Expression;
      max: Expression;
      per?: { seconds: number; text: string };
    }
);

export const checkSyntax = object({
  called: names.describe("Each of these tools has an accepted call in this attempt."),
  that: expression.describe("This CEL expression is true."),
  schema: jsonSchema.describe("The result fits this JSON Schema."),
  command: command.describe("Pawl runs this command, and it exits 0."),
  unchanged: names.describe("The files that match these globs are as they were when the state was entered."),
  changes: object({
    only: names.describe("Nothing but these files differs."),
    protect: names.describe("These files may be added, and not changed or deleted."),
  })
    .partial()
    .describe("What the item has changed on the disk, by any tool. Pawl puts offending files back."),
  grounded: names.describe("The values of these expressions occur in the item or in an accepted result."),
  judge: template.describe("A model with a fresh context finds these criteria met."),
  approval: template.describe("A person is asked this, and approves the action."),
  quota: object({
    name: text.describe("Quotas of one name and `by` share their total."),
    by: expressions.describe("Each value of this has a total of its own.").optional(),
    add: expression.describe("What the call adds. By default, 1.").optional(),
    max: expression.describe("The most that the total may be."),
    per: span.describe("The rolling window, over all runs. Without it the total is this run's.").optional(),
  }).describe("The call keeps a total within its cap."),
  else: otherwise,
  if: expression.describe("The check applies only when this is true."),
  message: template.describe("What the agent is told when the check fails."),
  quote,
  since: text.describe("For called and unchanged: count from this state's last entry."),
  same: names.describe("For called: the earlier call had this call's values for these arguments."),
  fails: z.boolean().describe("For command: it must exit non-zero."),
  timeout,
  as: text.describe("For command: keep the outcome as ran.NAME."),
  model: text.describe("For judge: the PROVIDER/MODEL that judges."),
  by: names.describe("For approval: the users or groups who may give it."),
  count: count.min(1).describe("For approval: how many different people must give it."),
  expires: span.describe("For approval: how long it waits."),
}).partial();

export type CheckSyntax = z.infer<typeof checkSyntax>;

export type CheckOf<Kind extends Check["kind"]> = Extract<Check, { kind: Kind }>;

interface Source {
  context: Context;
  path: Path;
  syntax: CheckSyntax;
  sees: Sees;
  /** The state that `since` names. */
  since: string | undefined;
}

interface CheckKind<Kind extends Check["kind"]> {
  /** The keys that go with it, besides `if`, `else`, `message` and `quote`. */
  options: string[];
  /** What decides it. Only the evidence can be had at once, and only that was there for the agent to read. */
  needs: "evidence" | "files" | "model" | "person";
  /** It may guard a transition that fires by itself. */
  automatic?: true;
  /** The agent can make it fail at will, and so take its `else`. */
  failsAtWill?: true;
  compile(source: Source): Omit<CheckOf<Kind>, "kind" | "id" | "path">;
  /** Its words in a diagram. */
  label(check: CheckOf<Kind>): string;
  /** The expressions that decide whether it holds. */
  expressions?(check: CheckOf<Kind>): Expression[];
  /** The longest that it may take. */
  seconds?(check: CheckOf<Kind>): number;
}

const JUDGE_SECONDS = 120;

export const CHECK_KINDS: { [Kind in Check["kind"]]: CheckKind<Kind> } = {
  called: {
    options: ["since", "same"],
    needs: "evidence",
    failsAtWill: true,
    automatic: true,
    compile: ({ syntax, since }) => ({
      tools: [syntax.called ?? []].flat().map(toolPattern),
      since,
      same: [syntax.same ?? []].flat(),
    }),
    label: ({ tools }) => `called ${tools.map(({ text }) => text).join(", ")}`,
  },
  that: {
    options: [],
    needs: "evidence",
    automatic: true,
    compile: ({ context, path, syntax, sees }) => ({
      expression: context.expression([...path, "that"], syntax.that ?? "", sees),
    }),
    label: ({ expression }) => expression.source,
    expressions: ({ expression }) => [expression],
  },
  schema: {
    options: [],
    needs: "evidence",
    compile: ({ context, path, syntax }) => ({ schema: context.schema([...path, "schema"], syntax.schema ?? {}) }),
    label: () => "fits a schema",
  },
  command: {
    options: ["fails", "timeout", "as"],
    needs: "files",
    failsAtWill: true,
    compile: ({ context, path, syntax, sees }) => ({
      command: compileCommand(context, path, syntax, sees),
      fails: syntax.fails ?? false,
    }),
    label: ({ fails, command }) => `${fails ? "fails" : "passes"}: ${commandText(command)}`,
    seconds: ({ command }) => command.seconds,
  },
  unchanged: {
    options: ["since"],
    needs: "files",
    failsAtWill: true,
    compile: ({ context, path, syntax, since }) => ({
      since,
      globs: context.each([...path, "unchanged"], syntax.unchanged ?? [], (at, glob) => context.template(at, glob)),
    }),
    label: ({ globs }) => `unchanged ${globs.map(templateText).join(", ")}`,
  },
  changes: {
    options: [],
    needs: "files",
    failsAtWill: true,
    compile({ context, path, syntax: { changes: { only, protect } = {} } }) {
      const globs = (key: string, given: string | string[]): Template[] =>
        context.each([...path, "changes", key], given, (at, glob) => context.template(at, glob));
      if (only === undefined && protect === undefined)
        context.file.report([...path, "changes"], "bad-check", "this check checks nothing", "give it only or protect");
      return { only: only === undefined ? undefined : globs("only", only), protect: globs("protect", protect ?? []) };
    },
    label: ({ only, protect }) =>
      [
        only && `changes only ${only.map(templateText).join(", ")}`,
        protect.length > 0 && `protects ${protect.map(templateText).join(", ")}`,
      ]
        .filter(Boolean)
        .join("; "),
  },
  grounded: {
    options: [],
    needs: "evidence",
    failsAtWill: true,
    compile: ({ context, path, syntax, sees }) => ({
      values: context.list([...path, "grounded"], syntax.grounded, sees),
    }),
    label: ({ values }) => `grounded ${values.map(({ source }) => source).join(", ")}`,
    expressions: ({ values }) => values,
  },
  judge: {
    options: ["model", "timeout"],
    needs: "model",
    compile: ({ context, path, syntax, sees }) => ({
      seconds: context.seconds([...path, "timeout"], syntax.timeout, JUDGE_SECONDS),
      criteria: context.template([...path, "judge"], syntax.judge ?? "", sees),
      model: syntax.model,
    }),
    label: ({ criteria }) => `judge: ${templateText(criteria)}`,
    seconds: ({ seconds }) => seconds,
  },
  approval: {
    options: ["by", "count", "expires"],
    needs: "person",
    compile: ({ context, path, syntax: { approval = "", by, count = 1, expires }, sees }) => ({
      question: context.template([...path, "approval"], approval, sees),
      by: by === undefined ? undefined : [by].flat(),
      count,
      expires: expires === undefined ? undefined : context.span([...path, "expires"], expires),
    }),
    label: ({ by, count }) =>
      `${count > 1 ? `${count} people` : "a person"}${by ? ` of ${by.join(", ")}` : ""} approve${count > 1 ? "" : "s"}`,
  },
  quota: {
    options: [],
    needs: "evidence",
    compile({ context, path, syntax, sees }) {
      const at = [...path, "quota"];
      const { name = "", by, add, max = 0, per } = syntax.quota ?? {};
      for (const [key, value] of Object.entries({ add, max }))
        if (typeof value === "boolean" || (typeof value === "number" && value < 0))
          context.file.report([...at, key], "wrong-value", `${value} is not an amount`, "give a number, 0 or more");
      return {
        name,
        by: context.list([...at, "by"], by, sees),
        add: add === undefined ? undefined : context.expression([...at, "add"], add, sees),
        max: context.expression([...at, "max"], max, sees),
        per: per === undefined ? undefined : { seconds: context.span([...at, "per"], per), text: String(per) },
      };
    },
    label: ({ name, max, per }) => `quota ${name}: ${max.source}${per ? ` per ${per.text}` : ""}`,
    expressions: ({ by, add, max }) => [...by, ...(add ? [add] : []), max],
  },
};

export function kindOf({ kind }: Check): CheckKind<Check["kind"]> {
  return CHECK_KINDS[kind] as CheckKind<Check["kind"]>;
}

export function labelOf(check: Check): string {
  return kindOf(check).label(check);
}

/** The expressions that decide whether a check holds. Its message is not among them. */
export function expressionsOf(check: Check): Expression[] {
  const own = kindOf(check).expressions?.(check) ?? [];
  return check.if ? [check.if, ...own] : own;
}

export function commandText({ run }: Command): string {
  return typeof run === "string" ? run : run.map(templateText).join(" ");
}
