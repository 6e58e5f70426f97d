import { z } from "zod";
import { InputError } from "../protocol/errors.js";
import { ITEM_STATUSES } from "../protocol/events.js";
import type { Json } from "../protocol/json.js";
import type { OperatorRequest, OperatorRoute } from "../protocol/operator.js";
import type { PageRequest, PageRoute } from "../protocol/page.js";

/** Who may call each of the daemon's routes, and with what. Handlers of the same names are in the two `-api` files. */

/** The operator's token can start a run, and so any command. A person's opens the page. */
export type Role = "operator" | "person";

/** Only Pawl's own commands have the operator's token, so a route that is for it alone needs no schema. */
export type Route<Body = unknown> = { who: readonly Role[]; schema: z.ZodType<Body> } | typeof OPERATOR_ONLY;

const OPERATOR_ONLY = { who: ["operator"], schema: undefined } as const;
const PEOPLE: Role[] = ["operator", "person"];

const run = z.string();
const key = z.string();
const whole = z.int().nonnegative();
const text = z.string().trim().min(1).max(100_000);

/** `POST /operator/NAME` */
export const OPERATOR_ROUTES: { [Name in OperatorRoute]: Route<OperatorRequest<Name>> } = {
  ping: OPERATOR_ONLY,
  shutdown: OPERATOR_ONLY,
  open: OPERATOR_ONLY,
  resume: OPERATOR_ONLY,
  latest: OPERATOR_ONLY,
  earlierEffects: OPERATOR_ONLY,
  known: OPERATOR_ONLY,
  inbox: OPERATOR_ONLY,
  access: OPERATOR_ONLY,
  dispatch: OPERATOR_ONLY,
  briefing: OPERATOR_ONLY,
  detach: OPERATOR_ONLY,
  abort: OPERATOR_ONLY,
  act: OPERATOR_ONLY,
  kept: OPERATOR_ONLY,
  restore: OPERATOR_ONLY,
  diff: OPERATOR_ONLY,
  endTurn: OPERATOR_ONLY,
  status: OPERATOR_ONLY,
  progress: OPERATOR_ONLY,
  fleetStatus: OPERATOR_ONLY,
  itemSummaries: OPERATOR_ONLY,
  trees: OPERATOR_ONLY,
  results: OPERATOR_ONLY,
  log: OPERATOR_ONLY,
};

/** `POST /ui/api/NAME` */
export const PAGE_ROUTES: { [Name in PageRoute]: Route<PageRequest<Name>> } = {
  runs: { who: PEOPLE, schema: z.object({ limit: whole.max(10_000) }) },
  overview: { who: PEOPLE, schema: z.object({ run }) },
  procedure: { who: PEOPLE, schema: z.object({ run }) },
  find: {
    who: PEOPLE,
    schema: z.object({
      run,
      filter: z
        .object({
          status: z.enum(ITEM_STATUSES),
          text: z.string().max(500),
          procedure: z.string(),
          state: z.string(),
          refused: z.boolean(),
        })
        .partial(),
    }),
  },
  rows: { who: PEOPLE, schema: z.object({ run, positions: z.array(whole).max(1000) }) },
  item: { who: PEOPLE, schema: z.object({ run, key }) },
  changes: { who: PEOPLE, schema: z.object({ run, key }) },
  inbox: { who: PEOPLE, schema: z.object({ run, limit: whole.max(10_000) }) },
  act: {
    who: PEOPLE,
    schema: z.object({
      run,
      key,
      seq: whole.optional(),
      act: z.discriminatedUnion("act", [
        z.object({ act: z.enum(["approve", "reject", "skip"]), text: text.optional() }),
        z.object({ act: z.literal("retry"), text: text.optional() }),
        z.object({ act: z.literal("answer"), text }),
        z.object({
          act: z.literal("resolve"),
          ran: z.boolean(),
          result: z.custom<Json>().optional(),
          text: text.optional(),
        }),
      ]),
    }),
  },
  verify: { who: PEOPLE, schema: z.object({ run: run.optional(), head: z.string().optional() }) },
  link: { who: ["operator"], schema: z.object({ run: run.optional(), by: z.string().min(1) }) },
  itemReports: { who: PEOPLE, schema: z.object({ run, from: whole, seq: whole }) },
  people: { who: PEOPLE, schema: z.object({ run, seq: whole }) },
};

export function parseBody({ schema }: Route, body: unknown): unknown {
  const parsed = schema?.safeParse(body);
  if (!parsed || parsed.success) return parsed ? parsed.data : body;
  throw new InputError(
    parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the body"}: ${message}`).join("; "),
  );
}
