import type { Ticket } from "../../src/protocol/scheduler.js";

/** What the coordinator, its workflows and the workers' activity agree on. */

export interface Plan {
  ticket: Ticket;
  /** The task queue that the workers poll. */
  queue: string;
  heartbeatSeconds: number;
}

export interface Activities {
  attempt(ticket: Ticket): Promise<void>;
}

/** Signals to a batch: start pages of these sizes; no more pages will come. */
export const ADD = "add";
export const SEAL = "seal";

/** Temporal ends a workflow at 51,200 events, 10,000 signals, or 2,000 activities or children under way. */
export interface Paging {
  /** An attempt adds at most 6 events to its page, and each of its rounds as many again. */
  attemptsInPage: number;
  /** A page adds at most 14 events to its batch. */
  pagesInBatch: number;
}

export const PAGING: Paging = { attemptsInPage: 100, pagesInBatch: 1000 };
