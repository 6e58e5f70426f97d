import { z } from "zod";
import { InputError } from "../protocol/errors.js";
import { ITEM_STATUSES } from "../protocol/events.js";
import { isObject, type Json, type JsonObject } from "../protocol/json.js";
import type { OperatorReply, OperatorRequest, OperatorRoute } from "../protocol/operator.js";
import type { PageRequest, PageRoute } from "../protocol/page.js";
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

const OPERATOR_ONLY = { who: ["operator"], schema: undefined } as const;
const READERS: Role[] = ["operator", "viewer", "approver"];
const APPROVERS: Role[] = ["operator", "approver"];
export const FEEDERS: Role[] = ["operator", "feeder"];
const PEOPLE: Role[] = [...READERS, "person"];
/** Those who have the state folder, and so the procedure's files too. */
const OWNERS: Role[] = ["operator", "person"];

const run = z.string();
const key = z.string();
const whole = z.int().nonnegative();
const text = z.string().trim().min(1).max(100_000);
const ofRun = z.object({ run: run.optional() });
const by = z.string();
const answer = z.object({ act: z.literal("answer"), text });
const resolve = z.object({
  act: z.literal("resolve"),
  ran: z.boolean(),
  result: z.custom<Json>().optional(),
  text: text.optional(),
});
const act = z.discriminatedUnion("act", [
  z.object({ act: z.enum(["approve", "reject", "skip", "abort"]), text: text.optional() }),
  z.object({
    act: z.literal("retry"),
    text: text.optional(),
    from: z.string().optional(),
    keepFiles: z.boolean().optional(),
    runs: text.optional(),
  }),
  answer,
  resolve,
]);
const pageAct = z.discriminatedUnion("act", [
  z.object({ act: z.enum(["approve", "reject", "skip"]), text: text.optional() }),
  z.object({ act: z.literal("retry"), text: text.optional() }),
  answer,
  resolve,
]);
const item = z.object({
  key: key.refine(
    (given) => given.trim() !== "" && !given.includes("\0") && given.isWellFormed(),
    "it is not valid text",
  ),
  data: z.custom<JsonObject>(isObject),
});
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

/** `POST /ui/api/NAME` */
export const PAGE_ROUTES: { [Name in PageRoute]: Route<PageRequest<Name>> } = {
  me: { who: PEOPLE, schema: z.object({}) },
  runs: { who: PEOPLE, schema: z.object({ limit: whole.max(10_000) }) },
  overview: { who: PEOPLE, schema: z.object({ run }) },
  procedure: { who: PEOPLE, schema: z.object({ run }) },
  amendment: { who: PEOPLE, schema: z.object({ run, revision: whole.min(2) }) },
  quotas: { who: PEOPLE, schema: z.object({ run }) },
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
  changes: { who: PEOPLE, schema: z.object({ run, key, attempt: whole }) },
  inbox: { who: PEOPLE, schema: z.object({ run, limit: whole.max(10_000) }) },
  settlements: { who: PEOPLE, schema: z.object({ run, asked: z.array(z.object({ key, seq: whole })).max(10_000) }) },
  act: { who: [...APPROVERS, "person"], schema: z.object({ run, key, seq: whole.optional(), act: pageAct }) },
  verify: { who: PEOPLE, schema: z.object({ run: run.optional(), head: z.string().optional() }) },
  link: { who: READERS, schema: z.object({ run: run.optional(), by: z.string().min(1) }) },
  itemReports: { who: PEOPLE, schema: z.object({ run, from: whole, seq: whole }) },
  outcomes: { who: PEOPLE, schema: z.object({ run, from: whole, seq: whole }) },
  people: { who: PEOPLE, schema: z.object({ run, seq: whole }) },
  causes: { who: PEOPLE, schema: z.object({ run }) },
  retryCause: {
    who: [...APPROVERS, "person"],
    schema: z.object({ run, cause: text, text: text.optional(), runs: text.optional(), by: z.string().optional() }),
  },
  rules: { who: PEOPLE, schema: z.object({ run }) },
  why: { who: PEOPLE, schema: z.object({ run, key, seq: whole.optional() }) },
  scenario: { who: PEOPLE, schema: z.object({ run, key, seq: whole }) },
  rehearse: OPERATOR_ONLY,
  saveScenario: { who: OWNERS, schema: z.object({ run, key, seq: whole }) },
  dryRun: { who: OWNERS, schema: z.object({ run }) },
  applyAmendment: { who: OWNERS, schema: z.object({ run, digest: z.string().regex(/^[0-9a-f]+$/) }) },
};

export function parseBody({ schema }: Route, body: unknown): unknown {
  if (!schema) return body;
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  throw new InputError(
    parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the body"}: ${message}`).join("; "),
  );
}
