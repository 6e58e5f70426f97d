import type { Facts } from "../procedure/expression/index.js";
import { delegationOf, procedureOf } from "../procedure/family.js";
import type { Delegation, Procedure } from "../procedure/model.js";
import { stringify } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import { asText } from "../protocol/json.js";
import { FINISH, OUTPUTS } from "./answers.js";
import { bareFacts } from "./rubric.js";
import type { Subject } from "./subject.js";

/** What an agent is told when no machine leads it: the same task, as a person would write it out. */

export const CARRY_ON = "You have not finished. Carry on until every item is decided.";

export function itemTask(subject: Subject, item: Item): string {
  return `Work on this item: ${shown(item)}\n${steps(subject, item)}`;
}

export function batchTask(subject: Subject, items: readonly Item[]): string {
  return [
    "Work through the items below in order. Finish each one before you start the next. For each item:",
    steps(subject),
    "The items:",
    ...items.map(shown),
  ].join("\n");
}

export function reminder(subject: Subject, item: Item): string {
  return `Reminder: follow the whole procedure for every item. The next is ${shown(item)}\n${steps(subject, item)}`;
}

function shown({ key, data }: Item): string {
  return Object.keys(data).length > 1 ? stringify(data) : key;
}

/** The steps of the procedure, and how to close an item where no tool of its own does. */
function steps(subject: Subject, item?: Item): string {
  const { procedure, definition, rubric } = subject;
  const key = item ? `item "${item.key}"` : "the item's key";
  const others = rubric.decisions.filter((tool) => tool !== FINISH);
  const finish = `${others.length > 0 ? `If it needs no call of ${others.join(" or ")}, call` : "Call"} ${FINISH} with ${key}.`;
  const lines = [
    ...instructionsOf(subject, procedure, bareFacts(item?.data ?? {}, definition.params), key, new Set()),
    ...(rubric.decisions.includes(FINISH) ? [finish] : []),
    ...(rubric.decisions.includes(OUTPUTS) ? [`Call ${OUTPUTS} with ${key} and its result.`] : []),
  ];
  return lines.map((line, index) => `${index + 1}. ${line}`).join("\n");
}

/** Each state's `do`, and the calls that Pawl would have made or asked for there. A value to come is `<its name>`. */
function instructionsOf(
  subject: Subject,
  procedure: Procedure,
  facts: Facts,
  key: string,
  told: Set<Procedure>,
): string[] {
  if (told.has(procedure)) return [];
  told.add(procedure);
  const isRoot = procedure === subject.procedure;
  const lines = [...procedure.states.values()].flatMap((state) => {
    const { do: task, enter, next, end } = state;
    const text = task.map((part) => {
      if (typeof part === "string") return part;
      const value = part.evaluate(facts);
      return value.ok ? asText(value.value) : `<${part.source.trim().replace(/^item\./, "")}>`;
    });
    const checks = next.flatMap(({ require }) => require);
    const tools = new Set([
      ...enter.flatMap((step) => (step.kind === "call" ? step.tool : [])),
      ...checks.flatMap((check) => (check.kind === "called" ? check.tools.map((tool) => tool.text) : [])),
    ]);
    const answers = subject.answers.filter(({ on }) => isRoot && on !== undefined && next.some((way) => way.on === on));
    const line = [
      text.join("").trim(),
      tools.size > 0 && `Call ${[...tools].join(", ")}.`,
      answers.length > 0 && `Call ${answers.map(({ name }) => name).join(" or ")} with ${key}.`,
    ]
      .filter(Boolean)
      .join(" ");
    const step = delegationOf(state);
    const children = step
      ? instructionsOf(subject, procedureOf(procedure, step.procedure), childFacts(step, facts), key, told)
      : [];
    const each = step?.kind === "each" ? "For each of its tasks: " : "";
    return [...(line && !end ? [line] : []), ...children.map((child) => each + child)];
  });
  return isRoot || [subject.instructions, ""].includes(procedure.instructions)
    ? lines
    : [procedure.instructions, ...lines];
}

/** An attempt has its parent's fields. A task has its own, which are not known yet. */
function childFacts(step: Delegation, facts: Facts): Facts {
  const given = [...step.with].flatMap(([name, expression]) => {
    const value = expression.evaluate(facts);
    return value.ok ? [[name, value.value]] : [];
  });
  return { ...facts, item: { ...(step.kind === "best_of" && facts.item), ...Object.fromEntries(given) } };
}
