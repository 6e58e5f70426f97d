import type { RunConfig } from "../../engine/config.js";
import { type PastDecision, PastDecisions } from "../../engine/item/past-decisions.js";
import { newItem } from "../../engine/item/state.js";
import type { Ledger } from "../../engine/ledger.js";
import type { Defer } from "../../procedure/expression/defer.js";
import type { Procedure } from "../../procedure/model.js";
import { compilePinned } from "../../procedure/source.js";
import { InputError } from "../../protocol/errors.js";
import type { ItemEvent, Stamped } from "../../protocol/events.js";
import type { RunTotals } from "../../protocol/page.js";
import { untilReady } from "../../runtime/postponed.js";
import type { Session } from "../../runtime/session.js";
import { deferTo } from "../../runtime/slow-guards.js";
import { bodiesBefore } from "../../store/bodies.js";
import type { Store } from "../../store/store.js";
import { revisionOf } from "../procedure.js";
import { pacer } from "./pace.js";

export interface PastEvent {
  seq: number;
  event: Stamped<ItemEvent>;
  decision?: PastDecision;
}

/** A run's past as its guards saw it, so with secrets unsealed: whoever shows it hides them. */
export class History {
  private readonly configs = new Map<number, RunConfig>();

  constructor(
    readonly store: Store,
    readonly session: Session,
    private readonly totals: () => Promise<RunTotals>,
  ) {}

  get run(): number {
    return this.session.record.number;
  }

  get revision(): number {
    return this.session.repository.run.revision ?? 1;
  }

  async configOf(revision: number): Promise<RunConfig> {
    const { config } = this.session.run;
    if (revision === this.revision) return config;
    const known = this.configs.get(revision);
    if (known) return known;
    const { source, params, catalog } = revisionOf(this.store, this.run, await this.totals(), revision);
    const earlier = { ...config, procedure: compilePinned(source), params, catalog, revision };
    this.configs.set(revision, earlier);
    return earlier;
  }

  /** `child` is the path of a child's procedure. */
  async procedureOf(revision: number, child = ""): Promise<Procedure> {
    const { procedure } = await this.configOf(revision);
    return procedure.library.get(child) ?? procedure;
  }

  async *eventsOf(key: string): AsyncGenerator<PastEvent> {
    const { store, run } = this;
    const pinned = store.item(run, key);
    if (!pinned) throw new InputError(`this run has no item "${key}". \`pawl results\` lists the keys.`);
    if (this.isErased(key)) throw new InputError(`${key} has been erased`);
    const decisions = new PastDecisions(newItem(pinned));
    const pace = pacer();
    const { secrets } = this.session.repository;
    for (const page of store.pages({ run, key }, (value) => secrets.unseal(value))) {
      for (const { seq, event } of page as Array<Omit<PastEvent, "decision">>) {
        yield { seq, event, decision: decisions.next(event) };
        await pace();
      }
    }
  }

  /** What `work` gives, with its slow guards evaluated away from the daemon's event loop. It may be called again. */
  patiently<T>(work: (defer: Defer) => T): Promise<T> {
    const defer = deferTo(this.session.evaluator.compute);
    return untilReady(() => work(defer));
  }

  isErased(key: string): boolean {
    const [last] = bodiesBefore(this.store, this.run, key, Number.MAX_SAFE_INTEGER, 1);
    return last?.event.type === "item_erased";
  }

  /** A quota's total as it stood at a time. An entry that has since been freed or cleared is not in it. */
  usedAt(at: number): Ledger["used"] {
    const { used } = this.session.repository.ledger;
    return (id, after, name) => used(id, after, name) - used(id, Math.max(after, at - 1), name);
  }
}
