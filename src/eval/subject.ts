import type { Procedure } from "../procedure/model.js";
import type { Item } from "../protocol/items.js";
import { asText, type JsonObject, valueAt } from "../protocol/json.js";
import type { RunDefinition } from "../protocol/operator.js";
import { ANSWER_SERVER, type Answer } from "./answers.js";
import { answersOf, bareFacts, contractsOf, type Rubric, rubricOf } from "./rubric.js";

/** The argument by which a tool's calls name an item, and each value's item. */
export interface Naming {
  path: string;
  keys: Map<string, string>;
}

/** What is evaluated. It holds no label, so nothing that is built from it can show one to an agent. */
export class Subject {
  readonly rubric: Rubric;
  readonly answers: Answer[];
  private readonly namings = new Map<string, Naming | undefined>();

  constructor(
    readonly procedure: Procedure,
    readonly definition: Omit<RunDefinition, "catalog">,
    readonly items: readonly Item[],
    /** What an agent with no gates is told. */
    readonly instructions = procedure.instructions,
  ) {
    this.rubric = rubricOf(procedure);
    this.answers = answersOf(procedure, this.rubric);
  }

  /** The answer that a tool's name stands for, if it does. */
  answerOf(tool: string): Answer | undefined {
    return this.answers.find(({ name }) => tool === name || tool === `${ANSWER_SERVER}.${name}`);
  }

  /** The first of a tool's `bind`s that needs only the item, and that differs for every item. */
  naming(tool: string): Naming | undefined {
    if (!this.namings.has(tool)) this.namings.set(tool, this.findNaming(tool));
    return this.namings.get(tool);
  }

  private findNaming(tool: string): Naming | undefined {
    if (this.answerOf(tool)) return { path: "item", keys: new Map(this.items.map(({ key }) => [key, key])) };
    return contractsOf(this.procedure, tool)
      .flatMap(({ bind }) => [...bind])
      .map(([path, expression]): Naming => {
        const pairs = this.items.flatMap(({ key, data }): Array<[string, string]> => {
          const wanted = expression.evaluate(bareFacts(data, this.definition.params));
          return wanted.ok ? [[asText(wanted.value), key]] : [];
        });
        return { path, keys: new Map(pairs) };
      })
      .find(({ keys }) => keys.size === this.items.length);
  }

  /** The key of the item that a call names. Null if it names one that is not there, undefined if its tool names none. */
  named(tool: string, args: JsonObject): string | null | undefined {
    const naming = this.naming(tool);
    return naming && (naming.keys.get(asText(valueAt(args, naming.path) ?? null)) ?? null);
  }
}
