import { LRUCache } from "lru-cache";
import type { Announcement, Relay } from "../../hosts/port.js";

/** Calls that a host announced and never made are forgotten, oldest first. */
const KEPT_MAX = 10_000;
const MEMORIES_MAX = 1000;

/** What one run's hooks and its gateway tell each other about a call, by the host's id for it. */
export class CallRelay implements Relay {
  private readonly calls = new LRUCache<string, Announcement & { note?: string }>({ max: KEPT_MAX });
  private readonly memories = new LRUCache<string, object>({ max: MEMORIES_MAX });
  private readonly agents = new LRUCache<string, true>({ max: KEPT_MAX });

  greet(agent: string): void {
    this.agents.set(agent, true);
  }

  hasGreeted(agent: string): boolean {
    return this.agents.has(agent);
  }

  announce(id: string, announcement: Announcement): void {
    this.calls.set(id, announcement);
  }

  announced(id: string): Announcement | undefined {
    return this.calls.peek(id);
  }

  /** The id of the latest call like this that has not arrived yet. An older one may never have been made. */
  claim(likeness: string): string | undefined {
    const [id, call] = [...this.calls].find(([, announced]) => announced.likeness === likeness) ?? [];
    if (call) call.likeness = undefined;
    return id;
  }

  /** What an adapter keeps of a conversation. Those that have been quiet longest are forgotten. */
  readonly memory = <T extends object>(key: string, make: () => T): T => {
    const kept = (this.memories.get(key) as T | undefined) ?? make();
    this.memories.set(key, kept);
    return kept;
  };

  leaveNote(id: string, note: string): void {
    const call = this.calls.peek(id);
    if (call) call.note = note;
  }

  takeNote(id: string): string | undefined {
    const note = this.calls.peek(id)?.note;
    this.calls.delete(id);
    return note;
  }
}
