import { z } from "zod";
import { InputError } from "../protocol/errors.js";
import type { Json } from "../protocol/json.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import type { OperatorReply, OperatorRequest, OperatorRoute } from "../protocol/operator.js";
import type { UserRole } from "../protocol/store-events.js";
import type { JsonText } from "./http.js";

/** Who may call each of the daemon's routes, and with what. Handlers of the same names are in the `-api` files. */

/** The operator's token can start a run, and so any command. A `person` has the page from `pawl ui`. The rest are users. */
export type Role = "operator" | "person" | UserRole;

/** Only Pawl's own commands have the operator's token, so a route that is for it alone needs no schema. */
export type Route<Body = unknown> = { who: readonly Role[]; schema: z.ZodType<Body> } | typeof OPERATOR_ONLY;

export type OperatorHandlers = {
  [Name in OperatorRoute]: (
    request: OperatorRequest<Name>,
    caller: Caller,
  ) => OperatorReply<Name> | Promise<OperatorReply<Name> | (Name extends "log" ? JsonText : never)>;
};

/** Only a user has `groups`. */
export interface Caller {
  role: Role;
  name: string;
  groups?: string[];
}

export const OPERATOR_ONLY = { who: ["operator"], schema: undefined } as const;
export const READERS: Role[] = ["operator", "viewer", "approver"];
export const APPROVERS: Role[] = ["operator", "approver"];
export const FEEDERS: Role[] = ["operator", "feeder"];
export const PEOPLE: Role[] = [...READERS, "person"];

const run = z.string();
const key = z.string();
const whole = z.int().nonnegative();
const text = z.string().trim().min(1).max(100_000);
const ofRun = z.object({ run: run.optional() });
const by = z.string();
const act = z.discriminatedUnion("act", [
  z.object({ act: z.enum(["approve", "reject", "skip", "abort"]), text: text.optional() }),
  z.object({
    act: z.literal("retry"),
    text: text.optional(),
    from: z.string().optional(),
    keepFiles: z.boolean().optional(),
    runs: text.optional(),
  }),
  z.object({ act: z.literal("answer"), text }),
  z.object({ act: z.literal("resolve"), ran: z.boolean(), result: z.custom<Json>().optional(), text: text.optional() }),
]);
const item = z.object({
  key: key.refine(
    (given) => given.trim() !== "" && !given.includes("\0") && given.isWellFormed(),
    "it is not valid text",
  ),
  data: z.custom<JsonObject>(isObject),
});
export const FIELDS = { run, key, whole, text };
const reading = <Body>(schema: z.ZodType<Body>): Route<Body> => ({ who: READERS, schema });

/** `POST /operator/NAME` */
export const OPERATOR_ROUTES: { [Name in OperatorRoute]: Route<OperatorRequest<Name>> } = {
  ping: OPERATOR_ONLY,
  shutdown: OPERATOR_ONLY,
  open: OPERATOR_ONLY,
  resume: OPERATOR_ONLY,
  latest: { who: [...READERS, "feeder"], schema: z.object({ folder: z.string() }) },
  latestOf: OPERATOR_ONLY,
  earlierEffects: OPERATOR_ONLY,
  known: reading(ofRun.extend({ keys: z.array(key) })),
  inbox: reading(ofRun.extend({ key: key.optional() })),
  access: OPERATOR_ONLY,
  dispatch: OPERATOR_ONLY,
  definition: OPERATOR_ONLY,
  briefing: OPERATOR_ONLY,
  detach: OPERATOR_ONLY,
  abort: OPERATOR_ONLY,
  act: { who: APPROVERS, schema: ofRun.extend({ key, act, by, wait: z.string().optional() }) },
  retryFailed: {
    who: APPROVERS,
    schema: ofRun.extend({ keys: z.array(key).optional(), text: text.optional(), runs: text.optional(), by }),
  },
  intake: { who: FEEDERS, schema: ofRun },
  add: { who: FEEDERS, schema: ofRun.extend({ items: z.array(item), by }) },
  columns: OPERATOR_ONLY,
  amend: OPERATOR_ONLY,
  kept: OPERATOR_ONLY,
  restore: OPERATOR_ONLY,
  diff: reading(ofRun.extend({ key, attempt: whole.optional() })),
  endTurn: OPERATOR_ONLY,
  status: reading(ofRun),
  runs: reading(z.object({})),
  progress: OPERATOR_ONLY,
  awaitChange: OPERATOR_ONLY,
  fleetStatus: OPERATOR_ONLY,
  itemSummaries: reading(ofRun.extend({ limit: whole.max(10_000) })),
  trees: reading(ofRun),
  standing: reading(ofRun.extend({ limit: whole.max(10_000) })),
  results: reading(ofRun.extend({ from: whole, limit: whole.max(10_000) })),
  log: reading(
    ofRun.extend({
      key: key.optional(),
      after: whole,
      upTo: whole.optional(),
      limit: z.int(),
      hide: z.boolean().optional(),
    }),
  ),
  records: reading(
    ofRun.extend({
      name: z.string().optional(),
      key: key.optional(),
      limit: whole,
    }),
  ),
  clearRecord: OPERATOR_ONLY,
  storeLog: OPERATOR_ONLY,
  forget: OPERATOR_ONLY,
  prune: OPERATOR_ONLY,
  addUser: OPERATOR_ONLY,
  users: OPERATOR_ONLY,
  removeUser: OPERATOR_ONLY,
  expose: OPERATOR_ONLY,
};

export function parseBody({ schema }: Route, body: unknown): unknown {
  const parsed = schema?.safeParse(body);
  if (!parsed || parsed.success) return parsed ? parsed.data : body;
  throw new InputError(
    parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the body"}: ${message}`).join("; "),
  );
}
