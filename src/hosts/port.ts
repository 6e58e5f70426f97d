import type { Caller, Gate } from "../protocol/agent.js";

/** What a hook knows of a call that the gateway doesn't. */
export interface Announcement {
  caller: Caller;
  /** The longest result, in characters, that the host shows its model whole. */
  resultMax: number;
}

/** A hook's line to the gateway. */
export interface Relay {
  /** This context's hooks are working. */
  greet(agent: string): void;
  announce(id: string, announcement: Announcement): void;
  /** What Pawl had to say after a fronted call. Hosts drop or cut text that is added to a result, so a hook carries it. */
  takeNote(id: string): string | undefined;
}

/** All that a host's adapter can reach. */
export interface Port {
  gate: Gate;
  relay: Relay;
}

/** The name under which hosts know the gateway. */
export const GATEWAY_NAME = "pawl";
