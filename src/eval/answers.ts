import { family } from "../procedure/family.js";
import { type Procedure, readsOf, type Transition } from "../procedure/model.js";
import type { JsonObject } from "../protocol/json.js";

/**
 * What an agent says to Pawl and not to a tool: a transition's data, that an item is finished, or the outputs themselves.
 * Each is scored as a call of a tool of this server, and with no gates the agent is given those tools.
 */

export const ANSWER_SERVER = "answers";
/** The item needs no decision. */
export const FINISH = "finish_item";
/** Gives the outputs, where they come from children or commands that only Pawl runs. */
export const OUTPUTS = "give_result";

export interface Answer {
  name: string;
  description: string;
  /** The transition that it stands for. */
  on?: string;
  data?: JsonObject;
}

const PAWLS_OWN = ["children", "winner", "ran", "changes"];

export function answerName(on: string): string {
  return `answer_${on.replace(/[^\w-]/g, "_")}`.slice(0, 50);
}

export function isAnswer(tool: string): boolean {
  return tool.startsWith(`${ANSWER_SERVER}.`);
}

export function outputNeedsPawl(procedure: Procedure): boolean {
  return readsOf(procedure, [...procedure.output.values()]).some(({ name }) => PAWLS_OWN.includes(name));
}

export function isReadByOutput(procedure: Procedure, { on }: Transition): boolean {
  return readsOf(procedure, [...procedure.output.values()]).some(
    ({ name, field }) => name === "data" && on !== undefined && (field ?? on) === on,
  );
}

/** The named transitions that say something: those with data, those that `output` reads, and those that choose a way. */
export function transitionAnswers(procedure: Procedure): Answer[] {
  const answers = new Map<string, Answer>();
  for (const { next } of procedure.states.values()) {
    const chooses = new Set(next.map(({ on }) => on)).size > 1;
    for (const transition of next) {
      const { on, to, submit } = transition;
      const read = isReadByOutput(procedure, transition);
      if (on === undefined || answers.has(on) || !(read || submit || (chooses && on !== "stop"))) continue;
      const text = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
      const description = on === "stop" ? "Gives your final answer" : `Answers "${on}", which leads to "${to}"`;
      answers.set(on, { name: answerName(on), description, on, data: on === "stop" ? text : submit?.json });
    }
  }
  return [...answers.values()];
}

export const FINISH_ANSWER: Answer = { name: FINISH, description: "Closes an item that needs no other decision" };

/** An output that has the name of a field which is submitted anywhere has that field's schema. */
export function outputsAnswer(root: Procedure): Answer {
  const fields: JsonObject = Object.assign(
    {},
    ...family(root).flatMap(({ states }) =>
      [...states.values()].flatMap(({ next }) => next.map(({ submit }) => submit?.json.properties)),
    ),
  );
  const names = [...root.output.keys()];
  const properties = Object.fromEntries(names.map((name) => [name, fields[name] ?? {}]));
  return {
    name: OUTPUTS,
    description: "Gives an item's result",
    data: { type: "object", properties, required: names },
  };
}
