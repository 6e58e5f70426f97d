import type { Usage } from "./agent.js";
import type {
  Action,
  Dispatch,
  Entry,
  HaltCode,
  ItemStatus,
  KeptCopy,
  PersonAct,
  ProcedureSource,
  Revision,
  SourceFlags,
  Stamped,
  Wait,
} from "./events.js";
import type { FleetStatus } from "./fleet.js";
import type { Item, ItemsSpec } from "./items.js";
import type { Json, JsonObject } from "./json.js";
import type { StoreEvent, User } from "./store-events.js";

/** The operator API, between Pawl's commands and its daemon: `POST /operator/NAME`. It is not a public contract. */

export type Env = Record<string, string | undefined>;

export type { ProcedureSource, SourceFlags };

/** What a run pins when it starts. This is a stored format. */
export interface RunDefinition extends Revision {
  workspace: string;
  /** The file that `--items` named. */
  itemsFile?: string;
  /** Items that an earlier run has done are left out. */
  skipDone?: boolean;
  /** It is a trial, as those of `pawl eval` are, so its `once` and quotas are its own. */
  rehearsal?: boolean;
  judge?: ModelChoice;
  notify?: string;
  /** Nothing is refused, and what would have been is recorded. */
  observe?: boolean;
  /** The agent gets neither Pawl's own tools nor its notes on results. It is for the baselines of `pawl eval`. */
  bare?: boolean;
  /** It holds one conversation for `pawl guard`, and each turn there is an item. */
  guard?: boolean;
  /** With `commit`: the commit that a new branch starts at. */
  head?: string;
}

export interface ModelChoice {
  /** PROVIDER/MODEL */
  model: string;
  baseUrl?: string;
}

export interface RunAccess {
  run: string;
  url: string;
  token: string;
}

type RunStatus = "running" | "waiting" | "incomplete" | "finished";

export interface Status {
  run: string;
  status: RunStatus;
  counts: Record<"total" | ItemStatus, number>;
  procedure: string;
  /** Why an incomplete run stopped, in words and for programs. */
  reason: string | null;
  code?: HaltCode;
  spent: Usage & { calls: number; minutes: number };
  /** What each model has used, of those that were named. */
  models?: Record<string, Usage>;
  /** Set while a runner stays for new items. */
  following?: true;
  /** Set while its runner waits for a provider, as for a usage limit to reset. */
  sleep?: Sleep;
  /** Set under `--limit`: how many of the batch's first items may be handed out. */
  upTo?: number;
  /** Set once the run has been amended. */
  revision?: number;
  /** The notices that its webhook has not taken, and why. */
  undelivered?: { count: number; problem: string };
  /** In a run that is only observed: how many actions would have been refused. */
  observed?: number;
  /** In a run that commits: its branch, which is null if each item has its own, and the commit that it started at. */
  commits?: { branch: string | null; from: string };
  /** How many copies of files are kept for `pawl restore`, and the latest few. */
  kept?: { count: number; latest: Kept[] };
}

export interface Sleep {
  until: number;
  problem: string;
}

export type Kept = KeptCopy & { key: string; at: number };

export interface Restored {
  key: string;
  copy: string;
  /** Where the files were written. */
  folder: string;
  paths: string[];
  /** How many more copies the item has. */
  others: number;
}

export interface Result {
  key: string;
  status: ItemStatus;
  output: JsonObject | null;
  reason: string | null;
  /** These come once it has ended, in a run that commits or watches `changes`. */
  commit?: string;
  branch?: string;
  files?: string[];
  /** A check failed and then passed, with no file changed. */
  flaky?: boolean;
  /** In a run that has been amended: the revision of the procedure that it follows, from 1. */
  revision?: number;
}

/** Where an item that has started and is not done stands. */
export interface ItemSummary {
  key: string;
  parent: string | null;
  status: ItemStatus;
  state: string;
  attempt: number;
  wait: (Wait & { id?: string }) | null;
  reason: string | null;
  /** Accepted calls, by tool. */
  evidence: Record<string, number>;
  notes: string[];
  lastRefusal: string | null;
}

/** Something that waits for a person. */
export interface InboxEntry {
  /** Names this wait, and no later one. */
  id: string;
  run: string;
  key: string;
  kind: Wait["kind"];
  text: string;
  /** What is to be approved, or the call whose outcome is unknown. */
  action: Action | null;
  workspace: string;
  /** Which of the item's waits it is, from 1. */
  number: number;
  /** For an approval with `by`, `count` or `expires`. */
  approval?: Pending;
}

/** How far an approval has come. */
export interface Pending {
  /** Such as "needs 1 more approval from finance". */
  needs: string;
  approvedBy: string[];
  expires?: number;
}

export interface RunListing extends Pick<Status, "run" | "procedure" | "status" | "counts" | "following"> {
  workspace: string;
  revision: number;
  opened: number;
}

/** A `once` record or a quota's entry. Its `values` and its `key` are null once they have been erased. */
export interface LedgerRecord {
  id: string;
  kind: "once" | "quota";
  name: string;
  values: Json[] | null;
  status?: "ran" | "unknown";
  amount?: string;
  run: string;
  key: string | null;
  at: number;
}

/** How to read more items for a run. */
export interface Intake {
  run: string;
  spec: Omit<ItemsSpec, "from">;
  /** The columns that the procedure reads, and those of them that it reads without testing for them. */
  wanted: string[];
  required: string[];
}

/** Where the page and the intake are served besides loopback. */
export interface Exposure {
  host: string;
  port: number;
  url: string;
}

/** An item with the children of its latest plan. One that has not started has no state. */
export interface TreeNode {
  key: string;
  status: ItemStatus | "blocked";
  state: string | null;
  /** Why it failed or waits, or what it needs. */
  note: string | null;
  children: TreeNode[];
  /** How many more children there are. */
  more: number;
}

/** What a runner needs to know, of the run and of its contexts. */
export interface RunProgress extends Status {
  /** Rises whenever any item gets further. */
  moves: number;
  /** Children planned and ended, over all plans. */
  tasks: { total: number; ended: number };
  /** Items, children included, that wait for a person. */
  asking: number;
  /** Whether a new context would get an item. */
  claimable: boolean;
  /** Whether a context is likely to follow those at work, and can be started now. */
  expectsContext: boolean;
  /** Whether the hooks of the context `agent` have reached the daemon. */
  hooked: boolean;
  /** The contexts that have lost their item, and haven't been in touch to hear so. */
  stranded: string[];
}

/** What an agent is set up with. */
export interface Briefing {
  workspace: string;
  instructions: string;
  /** The built-in tools and the servers' tools that some state allows. */
  builtIn: string[];
  proxied: string[];
  /** The servers' tools that Pawl calls itself, on entry. */
  onEntry: string[];
  limits: string[];
  /** The limits that need usage reports. */
  metered: Array<"tokens" | "usd">;
  /** The agents that its states name. */
  agents: string[];
  revision: number;
  /** The longest that a request can wait for checks. */
  patienceSeconds: number;
  /** Whether every attempt needs a context of its own. */
  apart: boolean;
  /** Whether agents that work at once would edit the same files. */
  sharesFiles: boolean;
  /** The irreversible tools that no `bind` ties to an item, of servers whose one session all contexts share. */
  unbound: string[];
  /** Servers that could not be reached, and why. */
  problems: string[];
  /** What the user should know about secrets that are ordinary words. */
  secretWarnings: string[];
}

/** What a procedure asks of whatever drives it. */
export type Needs = Pick<Briefing, "metered" | "agents">;

export type LogEntry = Entry & { seq: number };

interface Of {
  /** By default, the latest. */
  run?: string;
}

interface OperatorApi {
  ping(request: object): { pid: number };
  shutdown(request: object): null;
  /** With `strict`, a server that can't be reached is an error, and no run is made. */
  open(request: {
    definition: Omit<RunDefinition, "catalog">;
    /** A large batch comes as a file, with an item on each line. */
    items: Item[] | { file: string };
    dispatch: Dispatch;
    env: Env;
    strict: boolean;
  }): RunAccess & { warnings?: string[] };
  /** `workspace`: where the run's workspace has been moved to. */
  resume(request: Of & { dispatch: Dispatch; env: Env; workspace?: string }): RunAccess;
  /** The run that a command in `folder` means. It is not `here` if no run's workspace holds that folder. */
  latest(request: { folder: string }): { run: string; workspace: string; here: boolean } | null;
  /** By earlier run, latest first: those of `keys` for which it made calls that are irreversible in this procedure. */
  earlierEffects(request: {
    definition: Omit<RunDefinition, "catalog">;
    keys: string[];
  }): Array<{ run: string; keys: string[] }>;
  /** Those of `keys` that are items of the run. */
  known(request: Of & { keys: string[] }): string[];
  /** With no `run`, of every run. */
  inbox(request: Of & { key?: string }): InboxEntry[];
  /** How an agent reaches the run. Unlike `resume`, it changes nothing. */
  access(request: Of): RunAccess;
  /** How the run was last driven. */
  dispatch(request: Of): Dispatch & Needs & { run: string };
  briefing(request: Of): Briefing;
  /** The runner is done with the run. If work remains, `reason` is why. */
  detach(request: Of & { pid?: number; code?: HaltCode; reason: string }): Status;
  abort(request: Of & { by: string }): Status;
  act(request: Of & { key: string; act: PersonAct; by: string; wait?: string }): Result & {
    /** The wait that this ended, if the item had one. */
    settled: InboxEntry | null;
    /** Set if more people must approve. */
    approval?: Pending;
  };
  /** Those of `keys`, or all. `left` are the failed items that can't be retried, each with the cause. */
  retryFailed(request: Of & { keys?: string[]; text?: string; runs?: string; by: string }): {
    retried: string[];
    left: string[];
  };
  intake(request: Of): Intake;
  /** The columns of the items that are still to be done, going by some of them. Null if there are none. */
  columns(request: Of): string[] | null;
  add(request: Of & { items: Item[]; by: string }): { added: number; known: number };
  /** Answers once the run has changed, or has work to hand out, or after some seconds. */
  awaitChange(request: Of): null;
  definition(request: Of): RunDefinition & { run: string; revision: number };
  /** `from` is the revision that it was compared with. */
  amend(request: Of & { from: number; definition: Omit<Revision, "catalog">; env: Env; by: string }): {
    revision: number;
  };
  runs(request: object): RunListing[];
  /** The latest run of this procedure in this workspace. */
  latestOf(request: Pick<RunDefinition, "source" | "sources" | "workspace"> & { follow?: boolean }): string | null;
  records(request: Of & { name?: string; key?: string; limit: number }): LedgerRecord[];
  clearRecord(request: { id: string; reason: string; by: string }): LedgerRecord;
  storeLog(request: object): Array<Stamped<StoreEvent>>;
  /** One key, or the items that ended `before` so many seconds ago: in `run`, or in the runs of `workspace`. */
  forget(request: Of & { workspace?: string; key?: string; before?: number; by: string }): {
    erased: Array<{ run: string; count: number }>;
    /** Where its data may still be: other runs with the key, items that repeated its calls, and those with whole checkpoints. */
    elsewhere: string[];
    reused: Array<{ run: string; key: string }>;
    checkpoints: Array<{ run: string; key: string }>;
  };
  prune(request: { before: number; dryRun?: boolean; by: string }): { pruned: string[] };
  addUser(request: User & { by: string }): { name: string; token: string; url: string };
  users(request: object): User[];
  removeUser(request: { name: string; by: string }): null;
  /** Null takes it back to loopback alone. Undefined only asks. */
  expose(request: { exposure?: Exposure | null }): Exposure | null;
  kept(request: Of & { key?: string }): Kept[];
  /** Writes a kept copy into the workspace, or into the folder `to`. */
  restore(request: Of & { key: string; copy?: string; to?: string; by: string }): Restored;
  /** An attempt's patch, in base64. By default it is the latest attempt's. */
  diff(request: Of & { key: string; attempt?: number }): { attempt: number; patch: string };
  /** The person has written again in a guarded conversation, so whatever turn `agent` was in is over. */
  endTurn(request: Of & { agent: string; env: Env }): RunAccess;
  status(request: Of): Status;
  /** `env` restores what a restarted daemon has forgotten. `sleep` holds until the next request. */
  progress(request: Of & { agent?: string; agents: string[]; env?: Env; sleep?: Sleep }): RunProgress;
  /**
   * Opens the run to workers, if it isn't. `pid` is the caller's, and `port` the one that it has sent workers to.
   * With `draining`, their contexts are recalled.
   */
  fleetStatus(request: Of & { token: string; pid: number; port?: number; draining: boolean }): FleetStatus;
  itemSummaries(request: Of & { limit: number }): ItemSummary[];
  trees(request: Of): TreeNode[];
  /** What `status`, `itemSummaries` and `trees` give, all of one moment. */
  standing(request: Of & { limit: number }): Status & { items: ItemSummary[]; plans: TreeNode[] };
  results(request: Of & { from: number; limit: number }): Result[];
  /**
   * At most `limit` events, and fewer if they are large, so only an empty page is the end. With `hide`, secrets that
   * were not known when an event was written are masked too.
   */
  log(request: Of & { key?: string; after: number; upTo?: number; limit: number; hide?: boolean }): LogEntry[];
}

export type OperatorRoute = keyof OperatorApi;
export type OperatorRequest<Route extends OperatorRoute> = Parameters<OperatorApi[Route]>[0];
export type OperatorReply<Route extends OperatorRoute> = ReturnType<OperatorApi[Route]>;

/** `daemon.json` in the state folder, by which commands find the daemon. */
export interface DaemonAddress {
  pid: number;
  url: string;
  token: string;
  version: string;
  /** Something that the command which started the daemon should tell the user. */
  notice?: string;
}
