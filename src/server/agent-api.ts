import { z } from "zod";
import { PAWL } from "../engine/item/state.js";
import type { AgentRequest, Caller, Route } from "../protocol/agent.js";
import { asText, isObject, type Json, type JsonObject, own } from "../protocol/json.js";
import { HttpError } from "./http.js";

/** Reads the bodies of the agent API. Fields that it doesn't know are dropped. */

const name = z
  .union([z.string().min(1).max(500), z.number()], "expected text of up to 500 characters, or a number")
  .transform(String)
  .refine((text) => !text.includes("\0") && text.isWellFormed() && text !== PAWL, "this value is reserved");
const json = z.custom<Json>();
const text = z.string().trim().min(1);
const caller = { agent: name, parent: name.optional(), round: name.optional() };
const amount = z.number().min(0).default(0);

const BODIES = {
  brief: z.object({ ...caller, instructions: z.boolean().optional() }),
  before: z.object({
    ...caller,
    id: name,
    tool: text,
    args: z.custom<JsonObject>(isObject, "expected an object").default({}),
    cwd: z.string().optional(),
  }),
  after: z.object({
    ...caller,
    id: name,
    result: json.default(null),
    error: json.optional(),
    outcome: z.enum(["unknown", "not_run", "cut"]).optional(),
  }),
  advance: z.object({ ...caller, id: name, on: text, data: json.optional() }),
  ask: z.object({ ...caller, id: name, text }),
  note: z.object({ ...caller, id: name, text }),
  stop: z.object({ ...caller, text: z.string().optional() }),
  leave: z.object({ ...caller, interrupted: z.boolean().optional() }),
  end_round: z.object(caller),
  usage: z.object({ ...caller, tokens: amount, usd: amount, context: amount, waited: amount }),
} satisfies Record<Route, z.ZodType>;

/** Throws an HttpError that says what is wrong. */
export function parseRequest(route: string, body: unknown): AgentRequest {
  const shape = own<z.ZodType<object>>(BODIES, route);
  if (!shape)
    throw new HttpError(404, `there is no route "${route}". The routes are ${Object.keys(BODIES).join(", ")} and mcp.`);
  const request = { ...parse(shape, body), route } as AgentRequest;
  if (request.route === "after") request.error = errorText(body as JsonObject);
  // Only these are calls of a model message. A round on any other would be mistaken for the start of one.
  if (!["brief", "before", "advance", "ask", "note"].includes(route)) request.round = undefined;
  return request;
}

export function parseCaller(fields: object): Caller & { id: string } {
  return parse(z.object({ ...caller, id: name }), fields);
}

function parse<Shape extends z.ZodType<object>>(shape: Shape, body: unknown): z.output<Shape> {
  if (!isObject(body)) throw new HttpError(400, "the body must be a JSON object");
  // Many languages send null for a field that is left out.
  const parsed = shape.safeParse(Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null)));
  if (!parsed.success) {
    const problems = parsed.error.issues.map(
      ({ path: [field], message }) =>
        `"${String(field)}" ${body[String(field)] === undefined ? "is missing" : `is wrong: ${message}`}`,
    );
    throw new HttpError(400, problems.join("; "));
  }
  return parsed.data;
}

function errorText({ error, result }: JsonObject): string | undefined {
  if (error === undefined || error === null || error === false) return undefined;
  return asText(error === true ? (result ?? "") : error) || "the tool reported an error";
}
