import { z } from "zod";
import { YamlFile } from "../procedure/document.js";
import { object, text } from "../procedure/syntax-parts.js";
import { validateAs } from "../procedure/validate.js";
import { ITEM_STATUSES } from "../protocol/events.js";
import type { Json, JsonObject } from "../protocol/json.js";

/** The shape of a file of scenarios. */

const json = z.json() as z.ZodType<Json>;
const record = z.record(z.string(), json) as z.ZodType<JsonObject>;

const given = object({
  command: text,
  exit: z.int(),
  stdout: json,
  call: text,
  result: json,
  error: text,
  judge: z.boolean(),
  changed: z.array(text),
  added: z.array(text),
  /** An earlier item made this call. With no `result`, it is not known whether it ran. */
  earlier: object({ call: text, args: record.optional(), result: json.optional() }),
  quota: text,
  used: z.number().nonnegative(),
}).partial();

const call = { call: text, args: record };
const action = {
  ...call,
  result: json,
  error: text,
  advance: text,
  data: json,
  stop: z.union([z.string(), z.literal(true)]),
  person: z.enum(["approve", "reject", "answer", "expire"]),
  by: text,
  groups: z.array(text),
  forbids: z.array(z.union([text, object(call).partial({ args: true })])),
  given: z.array(given),
  refused: z.union([z.literal(true), text]),
  rejected: z.union([z.literal(true), text]),
  waits: z.union([z.literal(true), text]),
  reused: z.literal(true),
  says: text,
  state: text,
};
const step = object({ ...action, together: z.array(object(action).partial()) }).partial();

const setUp = { item: record, params: record, now: text, given: z.array(given) };
const scenario = object({
  ...setUp,
  name: text,
  steps: z.array(step),
  status: z.enum(ITEM_STATUSES),
  state: text,
  output: record,
})
  .partial()
  .required({ name: true, steps: true });
const suite = object({ ...setUp, define: json, scenarios: z.array(scenario) })
  .partial()
  .required({ scenarios: true });

export type Given = z.infer<typeof given>;
export type Step = z.infer<typeof step>;
export type Scenario = z.infer<typeof scenario>;

const ACTIONS = ["call", "advance", "stop", "person", "forbids", "together"] as const;
const OPTIONS: Partial<Record<keyof Step, Array<keyof Step>>> = {
  args: ["call"],
  result: ["call"],
  error: ["call"],
  rejected: ["call"],
  reused: ["call"],
  by: ["person"],
  groups: ["person"],
  data: ["advance"],
  refused: ["call", "advance", "stop"],
  waits: ["call", "advance", "stop"],
};

/** Each scenario has what the top of the file sets for all. Throws a ProcedureError. */
export function readScenarios(name: string, source: string): { file: YamlFile; scenarios: Scenario[] } {
  const file = new YamlFile(name, source);
  const { scenarios, define: _anchors, ...common } = validateAs(file, suite);
  const vet = (path: PropertyKey[], entry: Step): void => {
    const [first, second] = ACTIONS.filter((key) => key in entry);
    if (second)
      file.report(
        [...path, second],
        "bad-step",
        `one step has both "${first}" and "${second}"`,
        "make each a step of its own",
        "key",
      );
    // A verdict with nothing to be about would pass without testing anything.
    for (const [key, owners] of Object.entries(OPTIONS)) {
      if (key in entry && !owners.some((owner) => owner in entry))
        file.report(
          [...path, key],
          "bad-step",
          `"${key}" goes only with ${owners.join(" or ")}`,
          "move it to such a step",
          "key",
        );
    }
    for (const [i, inner] of (entry.together ?? []).entries()) vet([...path, "together", i], inner);
  };
  for (const [i, { steps }] of scenarios.entries())
    for (const [j, entry] of steps.entries()) vet(["scenarios", i, "steps", j], entry);
  file.throwIfAny();
  return {
    file,
    scenarios: scenarios.map((own) => ({
      ...common,
      ...own,
      params: { ...common.params, ...own.params },
      given: [...(common.given ?? []), ...(own.given ?? [])],
    })),
  };
}
