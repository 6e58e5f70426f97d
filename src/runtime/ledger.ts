import { evolve } from "../engine/item/evolve.js";
import { type ItemState, laneOf, newItem } from "../engine/item/state.js";
import type { Changes, Ledger } from "../engine/run/draft.js";
import { type AgentState, type RunState, UNOPENED } from "../engine/run/state.js";
import type { Progress } from "../engine/run/step.js";
import type { Reply } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import type { CallId, Entry, Lane } from "../protocol/events.js";
import type { Result } from "../protocol/operator.js";
import type { Commit, RequestKey } from "../store/commit.js";
import type { Store } from "../store/store.js";

/** What is kept of a request that has an id. */
export interface StoredRequest {
  /** Of the call, so that an id can't carry its admission over to another. */
  fingerprint?: string;
  admitted?: string;
  /** Set if it was decided, and the daemon died before the reply was ready. */
  progress?: Progress;
  reply?: Reply;
}

const CACHED_MAX = 1000;

/** A run in the store, as the engine reads it. Memory only ever holds what has been committed. */
export class StoredLedger implements Ledger {
  run: RunState;
  private readonly items = new Map<string, ItemState>();
  private readonly agents = new Map<string, AgentState>();

  constructor(
    private readonly store: Store,
    private readonly number: number,
  ) {
    this.run = store.runState<RunState>(number) ?? UNOPENED;
  }

  has(key: string): boolean {
    return this.items.has(key) || this.store.item(this.number, key) !== undefined;
  }

  item(key: string): ItemState {
    const cached = this.items.get(key);
    if (cached) return cached;
    const item = this.store.item(this.number, key);
    if (!item) throw new InputError(`this run has no item "${key}". \`pawl results\` lists the keys.`);
    return remember(this.items, key, this.store.itemEvents(this.number, key).reduce(evolve, newItem(item)));
  }

  agent(id: string): AgentState | undefined {
    const agent = this.agents.get(id) ?? this.store.agentState<AgentState>(this.number, id);
    return agent && remember(this.agents, id, agent);
  }

  admittedIn({ agent, id }: CallId): string | undefined {
    return this.request({ agent, id, route: "before" })?.admitted;
  }

  queue(lane: Lane, count: number, upTo: number | null): string[] {
    return this.store.keys(this.number, lane, count, upTo);
  }

  keys(lanes: readonly Lane[], limit = -1): string[] {
    return lanes.flatMap((lane) => this.store.keys(this.number, lane, limit));
  }

  request(key: RequestKey): StoredRequest | undefined {
    return this.store.request(this.number, key);
  }

  commit(changes: Changes, request?: { key: RequestKey; body: StoredRequest }): void {
    if (changes.entries.length === 0 && !request) return;
    const items = [...changes.items.values()].flatMap((item): Commit["items"] => {
      const before = this.has(item.key) ? this.item(item.key) : undefined;
      if (before && laneOf(before) === laneOf(item) && before.status === item.status && before.wait === item.wait)
        return [];
      return [{ lane: laneOf(item), result: resultOf(item), ...(!before && { child: true }) }];
    });
    const commit: Commit = {
      entries: changes.entries,
      runState: changes.run === this.run ? undefined : changes.run,
      items,
      agents: [...changes.agents.values()],
      request,
      flush: changes.entries.some(mustFlush),
    };
    this.store.commit(this.number, commit);
    this.run = changes.run;
    for (const [id, agent] of changes.agents) remember(this.agents, id, agent);
    for (const [key, item] of changes.items) {
      if (item.holder || item.brood?.over === false) remember(this.items, key, item);
      else this.items.delete(key);
    }
  }
}

export function resultOf({ key, status, output, reason, wait, failure }: ItemState): Result {
  return { key, status, output, reason: reason ?? wait?.text ?? failure?.reason ?? null };
}

/** Losing one of these to a power cut could make something irreversible happen twice. */
function mustFlush({ event }: Entry): boolean {
  return (
    (event.type === "call_admitted" && event.irreversible === true) ||
    event.type === "person_acted" ||
    event.type === "merge_began"
  );
}

/** Keeps the most recently stored entries. */
function remember<T>(cache: Map<string, T>, key: string, value: T): T {
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > CACHED_MAX) cache.delete(cache.keys().next().value as string);
  return value;
}
