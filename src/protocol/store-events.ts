/** The store's own log, for what belongs to no run or outlasts one. These shapes are stored. */

/** The store's own events are a chain like a run's, under a number that no run has. */
export const STORE_LOG = { number: 0, id: "(store)" };

export const USER_ROLES = ["viewer", "approver", "feeder"] as const;
export type UserRole = (typeof USER_ROLES)[number];

export interface User {
  name: string;
  role: UserRole;
  groups: string[];
}

/** A row of the ledger. `owner` is a hash that names the call, and `key`, `agent` and `call` go with its run. */
export interface HoldRow {
  id: string;
  at: number;
  owner: string;
  kind: "once" | "quota";
  name: string;
  run: string;
  key: string | null;
  agent: string | null;
  call: string | null;
  tool: string | null;
  server: string | null;
  amount: string | null;
  ran: number;
  local: number;
}

export type StoreEvent = { by: string } & (
  | ({ type: "user_added"; hash: string } & User)
  /** `pawl ui` has given `name` the page. Their token is made from the operator's and `nonce`. */
  | { type: "page_opened"; name: string; hash: string; nonce: string }
  | { type: "user_removed"; name: string }
  /** With no `owner`, every row of that id. */
  | { type: "record_cleared"; id: string; owner?: string; name: string; reason: string }
  /** The ledger's rows of runs that are being pruned. */
  | { type: "holds_kept"; values: HoldRow[] }
  /** `head` is the last hash of the run's chain. */
  | { type: "run_pruned"; id: string; head: string }
);
