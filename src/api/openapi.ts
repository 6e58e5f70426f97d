import { z } from "zod";
import type { Reply, Route, Steering } from "../protocol/agent.js";
import { BODIES } from "../protocol/agent-schemas.js";
import type { Json } from "../protocol/json.js";
import { VERSION } from "../protocol/version.js";

/** What each route does, and what `ok` means in its reply. */
const ROUTES: Record<Route, [summary: string, ok: string]> = {
  brief: ["Say where the agent stands, and claim an item if it holds none", "there is an item to work on"],
  position: ["Say where the agent stands, and claim nothing", "always"],
  before: ["Ask whether a tool call may run", "run the call"],
  after: ["Report a call's result", "the result is evidence"],
  advance: ["Ask for a named transition", "the transition fired"],
  ask: ["Set the item aside with a question", "the item waits for a person"],
  note: ["Keep a lesson for later attempts", "the note is kept"],
  stop: ["Ask whether the turn may end", "the turn may end"],
  leave: ["End the context", "its item is free again"],
  end_round: ["Say that the last message's calls are over", "any without a result are given up on"],
  usage: ["Report what a model request cost", "the usage is counted"],
};

const REPLY = z.looseObject({
  ok: z.boolean(),
  message: z.string().describe("For the model. Empty when there is nothing new to say."),
  item: z.string().nullable().describe("The key of the item that the agent now holds."),
  state: z.string().nullable(),
  workspace: z.string().optional().describe("The folder to work in, when the item has one of its own."),
  agent: z.string().optional().describe("The agent that the item's state names."),
  steering: z
    .custom<Steering>()
    .optional()
    .describe("The `tools` that are `open` with their `fixed` arguments, the `transitions`, and `mustCall`."),
  withhold: z.literal(true).optional().describe("Show the model `message` in place of the result."),
  halt: z.literal(true).optional().describe("End this context."),
  recorded: z
    .object({ result: z.custom<Json>() })
    .optional()
    .describe("With `ok: false`: the call has run before, and this earlier result is now evidence."),
} satisfies { [Field in keyof Required<Reply>]: z.ZodType<Reply[Field]> });

const PROBLEMS = {
  400: "The body is wrong.",
  401: "The token does not open this run.",
  403: "The Host or the Origin is not the daemon's.",
  413: "The body is too large.",
  default: "The daemon failed.",
};

/** The content of openapi.json. The bodies are the very schemas that the daemon parses with. */
export function openApi(): object {
  const content = { "application/json": { schema: { $ref: "#/components/schemas/Reply" } } };
  const problems = Object.keys(PROBLEMS).map((status) => [status, { $ref: `#/components/responses/${status}` }]);
  const paths = Object.entries(ROUTES).map(([route, [summary, ok]]) => {
    const post = {
      operationId: route,
      summary,
      requestBody: { required: true, content: { "application/json": { schema: schemaOf(BODIES[route as Route]) } } },
      responses: { 200: { description: `\`ok\`: ${ok}.`, content }, ...Object.fromEntries(problems) },
    };
    return [`/${route}`, { post }];
  });
  return {
    openapi: "3.1.0",
    info: {
      title: "Pawl agent API",
      version: VERSION,
      description:
        "Treat anything but a 200 with `ok: true` as a refusal. Null stands for a field that is left out. " +
        "A reply that waits for a check may begin with spaces.",
      license: { name: "MIT", identifier: "MIT" },
    },
    servers: [
      {
        url: "http://127.0.0.1:{port}/runs/{run}",
        description: "The `url` that `pawl start` prints.",
        variables: { port: { default: "0" }, run: { default: "RUN" } },
      },
    ],
    security: [{ token: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer", description: "The run's token." } },
      schemas: { Reply: schemaOf(REPLY) },
      responses: Object.fromEntries(
        Object.entries(PROBLEMS).map(([status, description]) => [status, { description, content }]),
      ),
    },
  };
}

function schemaOf(shape: z.ZodType): object {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { io: "input", unrepresentable: "any" });
  return schema;
}
