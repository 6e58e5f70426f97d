import { parse, stringify } from "yaml";
import { family } from "../procedure/family.js";
import type { AllowSyntax, ProcedureSyntax } from "../procedure/syntax.js";
import { InputError } from "../protocol/errors.js";
import type { ProcedureSource } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { JsonObject } from "../protocol/json.js";
import { shipped } from "../protocol/shipped.js";
import { ANSWER_SERVER } from "./answers.js";
import type { Condition } from "./names.js";
import type { Subject } from "./subject.js";
import { batchTask, CARRY_ON, itemTask, reminder } from "./wording.js";

/** Each condition is a procedure derived from the user's, so the engine and the runner know nothing of them. */

export interface Setup {
  source: Pick<ProcedureSource, "text"> & Partial<ProcedureSource>;
  items: Item[];
  /** Items for each context, where the condition fixes that. */
  fresh?: number;
  /** The agent is not steered away from an early stop. */
  letsStop?: true;
  /** For a condition with no gates: what its agents are told in place of Pawl's words. */
  script?: Script;
}

export interface Script {
  system: string;
  /** For a new context, which holds the item `held`. `left` have no decision yet. */
  prompt(held: string | null, left: readonly Item[]): string;
  /** For an agent that is not let stop. */
  resumption(left: readonly Item[]): string;
}

interface Batch {
  inSystem: boolean;
  reminds: boolean;
  /** What happens when the agent stops with items left. */
  onStop: "ends" | "resumes" | "refused";
}

const BATCHES: Partial<Record<Condition, Batch>> = {
  plain: { inSystem: false, reminds: false, onStop: "ends" },
  system: { inSystem: true, reminds: false, onStop: "ends" },
  remind: { inSystem: true, reminds: true, onStop: "ends" },
  "remind-loop": { inSystem: true, reminds: true, onStop: "resumes" },
  "stop-only": { inSystem: true, reminds: false, onStop: "refused" },
};

const NEVER = 1_000_000;
/** Stops in a row with no new result, after which resuming is given up. */
const STOPS_MAX = 5;
/** Some hosts take an empty system prompt for a mistake. */
const NO_SYSTEM = "You are a helpful assistant.";

/** `items` are in this trial's order. `maxCalls` bounds an item where no gate does. */
export function setUp(condition: Condition, subject: Subject, items: Item[], maxCalls: number): Setup {
  const { source } = subject.definition;
  if (condition === "pawl") return { source, items };
  if (condition === "gates-only") {
    const includes = Object.entries(source.includes).map(([path, text]) => [
      path,
      subject.procedure.library.has(path) ? withoutStopGate(text) : text,
    ]);
    return {
      source: { text: withoutStopGate(source.text), includes: Object.fromEntries(includes) },
      items,
      letsStop: true,
    };
  }
  const batch = BATCHES[condition];
  return batch ? batchSetup(condition, batch, subject, items, maxCalls) : loopSetup(subject, items, maxCalls);
}

/** With no refused stop to spare, the first one ends the turn and the attempt. */
function withoutStopGate(text: string): string {
  const syntax = parse(text, { merge: true }) as ProcedureSyntax;
  const states = Object.entries(syntax.states).map(([name, state]) => [
    name,
    state.limits?.stops === undefined ? state : { ...state, limits: { ...state.limits, stops: 0 } },
  ]);
  const limits = { ...syntax.limits, item: { ...syntax.limits?.item, stops: 0 } };
  return stringify({ ...syntax, limits, states: Object.fromEntries(states) });
}

function loopSetup(subject: Subject, items: Item[], maxCalls: number): Setup {
  const decided = subject.rubric.decisions.map((tool) => `size(calls[${JSON.stringify(tool)}]) > 0`).join(" || ");
  const next = [{ on: "stop", to: "done", require: [{ that: decided }] }];
  return {
    source: ungated(subject, { calls: maxCalls, stops: 0 }, next),
    items,
    fresh: 1,
    script: {
      system: subject.instructions || NO_SYSTEM,
      prompt: (held) => items.flatMap((item) => (item.key === held ? itemTask(subject, item) : [])).join(""),
      resumption: () => CARRY_ON,
    },
  };
}

/** The whole batch is one item, so that nothing parts one piece of work from the next. */
function batchSetup(
  condition: Condition,
  { inSystem, reminds, onStop }: Batch,
  subject: Subject,
  items: Item[],
  maxCalls: number,
): Setup {
  const { instructions } = subject;
  const deciders = subject.rubric.decisions.map((tool) => {
    const naming = subject.naming(tool);
    if (!naming)
      throw new InputError(
        `${condition} needs to tell which item a call of ${tool} is for. Give it a \`bind\` to the item's key, or choose among item-loop, gates-only and pawl.`,
      );
    return { calls: `calls[${JSON.stringify(tool)}]`, ...naming };
  });
  const named = deciders.map(({ calls, path }, index) => {
    const parts = path.replace(/\[(\d+)\]/g, ".$1").split(".");
    const value = `c.args${parts.map((part) => `[${/^\d+$/.test(part) ? part : JSON.stringify(part)}]`).join("")}`;
    const [present, keys] = [`${JSON.stringify(parts[0])} in c.args`, `item.keys[${index}]`];
    return `${calls}.filter(c, ${present} && string(${value}) in ${keys}).map(c, ${keys}[string(${value})])`;
  });
  const lets = { decided: named.join(" + "), left: "item.order.filter(key, !(key in decided))" };
  const latest = `max([0] + ${deciders.map(({ calls }) => `${calls}.map(c, c.seq)`).join(" + ")})`;
  const quiet = `size(left) == 0 || calls.exists(tool, last(calls[tool]).seq > ${latest})`;
  const unfinished =
    onStop === "refused" ? "{{size(left)}} items have no decision. The next is {{left[0]}}." : CARRY_ON;
  const next = [
    // This never fires. Its first check fails just after a decision, and its message then goes with the result.
    ...(reminds
      ? [{ to: "done", require: [{ that: quiet, message: "{{item.reminders[left[0]]}}" }, { that: false }] }]
      : []),
    { on: "stop", to: "done", require: [{ that: "size(left) == 0", message: unfinished }] },
  ];
  const data: JsonObject = {
    order: items.map(({ key }) => key),
    keys: deciders.map(({ keys }) => Object.fromEntries(keys)),
    reminders: Object.fromEntries(reminds ? items.map((item) => [item.key, reminder(subject, item)]) : []),
  };
  const limits = { calls: maxCalls * items.length, stops: onStop === "ends" ? 0 : STOPS_MAX };
  const recall = ([first]: readonly Item[]): string[] => (reminds && first ? [reminder(subject, first)] : []);
  return {
    source: ungated(subject, limits, next, lets),
    items: [{ key: "(the batch)", data }],
    fresh: 0,
    script: {
      system: (inSystem && instructions) || NO_SYSTEM,
      prompt: (_, left) =>
        [...(inSystem ? [] : [instructions]), batchTask(subject, left), ...recall(left)].join("\n\n").trim(),
      resumption: (left) =>
        onStop === "refused"
          ? `${left.length} items have no decision. The next is ${left[0]?.key}.`
          : [CARRY_ON, ...recall(left)].join("\n"),
    },
  };
}

/** One state that allows whatever any state of the procedure or its children does, under no contract. */
function ungated({ procedure, answers }: Subject, limits: object, next: object[], lets?: object): Setup["source"] {
  const entries = family(procedure).flatMap(({ syntax }): AllowSyntax => {
    const states = Object.values(syntax.states);
    const entered = states.flatMap(({ enter }) =>
      Array.isArray(enter) ? enter.flatMap((step) => (typeof step === "object" ? (step.call ?? []) : [])) : [],
    );
    return [...(syntax.allow ?? []), ...states.flatMap(({ allow = [] }) => allow), ...entered];
  });
  // A narrowed shell stays narrowed, for safety's sake, but no longer to one item.
  const allow = [...entries, ...answers.map(({ name }) => name)].map((entry) =>
    JSON.stringify(entry).replace(/\{\{.*?\}\}/g, "*"),
  );
  const { name, params, servers, limits: own } = procedure.syntax;
  const answering = {
    command: process.execPath,
    args: [shipped("dist/eval/answer-server.js"), Buffer.from(JSON.stringify(answers)).toString("base64url")],
  };
  if (answers.length > 0 && servers?.[ANSWER_SERVER])
    throw new InputError(`eval adds a server named "${ANSWER_SERVER}". Give the procedure's own another name.`);
  const text = stringify({
    pawl: 1,
    name,
    params,
    servers: answers.length > 0 ? { ...servers, [ANSWER_SERVER]: answering } : servers,
    let: lets,
    limits: { item: { ...limits, repeats: NEVER }, run: own?.run },
    retries: 0,
    states: { work: { allow: [...new Set(allow)].map((entry) => JSON.parse(entry)), next }, done: { end: "done" } },
  });
  return { text };
}
