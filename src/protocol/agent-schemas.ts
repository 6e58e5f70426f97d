import { z } from "zod";
import type { AgentRequest, Caller, Route } from "./agent.js";
import { PAWL } from "./agent.js";
import { HttpError } from "./errors.js";
import { LongNumber } from "./exact-json.js";
import { asText, isObject, type Json, type JsonObject, own } from "./json.js";
import { WORDLESS_ERROR } from "./tools.js";

/** Reads the bodies of the agent API. Fields that it doesn't know are dropped. */

const name = z
  .union([z.string().min(1).max(500), z.number()], "expected text of up to 500 characters, or a number")
  .transform(String)
  .refine((text) => !text.includes("\0") && text.isWellFormed() && text !== PAWL, "this value is reserved");
const json = z.unknown() as z.ZodType<Json>;
const text = z.string().trim().min(1);
const caller = {
  agent: name.describe("Any id for one context."),
  parent: name.optional().describe("For a subagent: the agent whose item it shares."),
};
const round = name.optional().describe("Names the model message that made this call.");
/** A call of a model message. A round on any other request would be mistaken for the start of one. */
const call = { ...caller, id: name.describe("Names this call. A repeated id gets the stored reply."), round };
const amount = z.number().min(0).default(0);

/** The descriptions go into openapi.json. */
export const BODIES = {
  brief: z.object({
    ...caller,
    round,
    instructions: z.boolean().optional().describe("False leaves the procedure's instructions out."),
  }),
  position: z.object({
    ...caller,
    instructions: z.boolean().optional().describe("True makes the procedure's instructions the reply's message."),
    tools: z.array(text).max(2000).optional().describe("The reply's `steering` says which of these can be called now."),
  }),
  before: z.object({
    ...call,
    tool: text.describe("`server.tool`, a bare name, or one of read, search, edit, shell, web and agent."),
    args: z.custom<JsonObject>(isObject, "expected an object").default({}).meta({ type: "object" }),
    cwd: z.string().optional().describe("The folder that paths in `args` are relative to."),
  }),
  after: z.object({
    ...caller,
    id: name.describe("The id that `before` was given."),
    result: json.default(null),
    error: json.optional().describe("The tool's own failure, or true if `result` is that."),
    detail: json.optional().describe("What else is known of the error, such as its code, its status and its causes."),
    vouched: z
      .boolean()
      .default(true)
      .describe("False if you only pass `error` on, and can't say that the tool did nothing."),
    outcome: z
      .enum(["unknown", "not_run", "cut"])
      .optional()
      .describe("`unknown`: no answer came. `not_run`: it provably never ran. `cut`: the result was shortened."),
    whole: z.boolean().optional().describe("True if you know that nothing was cut, whatever markers the text quotes."),
    unseen: z.string().max(500).optional().describe("A part that the model could not be shown, such as an image."),
  }),
  advance: z.object({ ...call, on: text.describe("The transition's name."), data: json.optional() }),
  ask: z.object({ ...call, text }),
  note: z.object({ ...call, text }),
  stop: z.object({ ...caller, text: z.string().optional().describe("The model's last message.") }),
  leave: z.object({
    ...caller,
    interrupted: z.boolean().optional().describe("The agent was cut off, and did not give up."),
    rejected: z
      .enum(["too_long", "refused"])
      .optional()
      .describe("The provider turned this conversation down. If a new one would fare no better, the attempt fails."),
    text: z.string().optional().describe("With `rejected`: what the provider said."),
  }),
  end_round: z.object({
    ...caller,
    renews: z.boolean().optional().describe("True if you start a new context after `halt`, so a stuck one is ended."),
  }),
  usage: z.object({
    ...caller,
    tokens: amount,
    usd: amount,
    context: amount.describe("The size of the last request, in tokens."),
    waited: amount.describe("Seconds that the provider has asked the agent to wait."),
    model: name.optional().describe("The model that this usage is kept under."),
    said: z.string().optional().describe("The text of the model's message, which `pawl why` shows beside a refusal."),
  }),
} satisfies Record<Route, z.ZodType>;

/** Throws an HttpError that says what is wrong. */
export function parseRequest(route: string, body: unknown): AgentRequest {
  const shape = own<z.ZodType<object>>(BODIES, route);
  if (!shape)
    throw new HttpError(404, `there is no route "${route}". The routes are ${Object.keys(BODIES).join(", ")} and mcp.`);
  const request = { route, ...parse(shape, body) } as AgentRequest;
  if (request.route === "after") request.error = errorText(body as JsonObject);
  return request;
}

export function parseCaller(fields: object): Caller & { id: string } {
  return parse(z.object(call), fields);
}

function parse<Shape extends z.ZodType<object>>(shape: Shape, body: unknown): z.output<Shape> {
  if (!isObject(body)) throw new HttpError(400, "the body must be a JSON object");
  // Many languages send null for a field that is left out.
  const given = Object.values(body).some((value) => value === null || value instanceof LongNumber)
    ? Object.fromEntries(
        Object.entries(body).flatMap(([key, value]) => (value === null ? [] : [[key, plain(key, value)]])),
      )
    : body;
  const parsed = shape.safeParse(given);
  if (!parsed.success) {
    const problems = parsed.error.issues.map(
      ({ path: [field], message }) =>
        `"${String(field)}" ${body[String(field)] === undefined ? "is missing" : `is wrong: ${message}`}`,
    );
    throw new HttpError(400, problems.join("; "));
  }
  return parsed.data;
}

/** A name keeps every digit of a long number, and an amount needs only the nearest double. */
function plain(field: string, value: Json): Json {
  if (!(value instanceof LongNumber)) return value;
  if (["agent", "parent", "id", "round", "model"].includes(field)) return value.text;
  return field in BODIES.usage.shape ? Number(value) : value;
}

function errorText({ error, result }: JsonObject): string | undefined {
  if (error === undefined || error === null || error === false) return undefined;
  return asText(error === true ? (result ?? "") : error) || WORDLESS_ERROR;
}
