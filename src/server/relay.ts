import type { Announcement, Relay } from "../hosts/port.js";

/** Calls that a host announced and never made are forgotten, oldest first. */
const KEPT_MAX = 10_000;

/** What one run's hooks and its gateway tell each other about a call, by the host's id for it. */
export class CallRelay implements Relay {
  private readonly calls = new Map<string, Announcement & { note?: string }>();
  private readonly agents = new Set<string>();

  greet(agent: string): void {
    this.agents.add(agent);
    if (this.agents.size > KEPT_MAX) this.agents.delete(this.agents.values().next().value as string);
  }

  hasGreeted(agent: string): boolean {
    return this.agents.has(agent);
  }

  announce(id: string, announcement: Announcement): void {
    this.calls.set(id, announcement);
    if (this.calls.size > KEPT_MAX) this.calls.delete(this.calls.keys().next().value as string);
  }

  announced(id: string): Announcement | undefined {
    return this.calls.get(id);
  }

  leaveNote(id: string, note: string): void {
    const call = this.calls.get(id);
    if (call) call.note = note;
  }

  takeNote(id: string): string | undefined {
    const note = this.calls.get(id)?.note;
    this.calls.delete(id);
    return note;
  }
}
