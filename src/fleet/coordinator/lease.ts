import { callKey, type ItemState } from "../../engine/item/state.js";
import type { Unreported } from "../../engine/run/leases.js";
import type { AgentRequest, Reply } from "../../protocol/agent.js";

const REPLIES_KEPT = 32;

/** A context that a worker is running. This lives only in memory: no lease outlasts its coordinator. */
export class Lease {
  renewedAt = performance.now();
  /** It has asked for its first item, so the queue no longer counts that item. */
  briefed = false;
  /** Its context is to end. */
  recalled = false;
  /** Since when it has been without the item that it believes it holds. */
  strandedAt?: number;
  readonly unreported = new Map<string, Unreported>();
  /** Its first item, as it found it. */
  private first?: Pick<ItemState, "key" | "seq">;
  private readonly replies = new Map<number, { reply: Promise<unknown>; over: boolean }>();

  constructor(
    readonly agent: string,
    readonly worker: string,
  ) {}

  /** Acts on a message once, however often a broken connection makes the worker send it. */
  once<T>(number: number, act: () => Promise<T>): Promise<T> {
    const known = this.replies.get(number);
    if (known) return known.reply as Promise<T>;
    const entry = { reply: act(), over: false };
    this.replies.set(number, entry);
    return entry.reply.finally(() => {
      entry.over = true;
      for (const [old, { over }] of this.replies) if (over && old <= number - REPLIES_KEPT) this.replies.delete(old);
    });
  }

  /** `admittedIn`: the item that has admitted the request's call, if one has. */
  note(request: AgentRequest, { ok }: Reply, held: ItemState | undefined, admittedIn: string | undefined): void {
    if (held) this.first ??= { key: held.key, seq: held.seq };
    if (request.route === "after") this.unreported.delete(callKey(request));
    if (request.route === "before" && ok && admittedIn !== undefined)
      this.unreported.set(callKey(request), { item: admittedIn, agent: request.agent, id: request.id });
  }

  /** Whether its first item got any further, for better or worse. */
  gained(item: (key: string) => ItemState): boolean {
    if (!this.first) return true;
    const { seq, status, failure, comeback, holder } = item(this.first.key);
    const untouched = status === "pending" || (status === "active" && holder !== null);
    return seq !== this.first.seq || !untouched || failure !== null || comeback === "fresh";
  }
}
