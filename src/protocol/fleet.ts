import { createHmac } from "node:crypto";
import type { AgentRequest, Reply } from "./agent.js";
import type { Launch, Site } from "./events.js";
import type { Briefing, RunDefinition, Sleep } from "./operator.js";

/** The link between a worker and a run's coordinator: `POST /NAME`. It is not a public contract. */

/**
 * Both ends prove that they have the run's key, and no certificate can stand in for it. So a worker that is sent to a
 * false address gives nothing away, and runs nothing for it.
 */
export const LINK_TLS = {
  ciphers: "ECDHE-PSK-CHACHA20-POLY1305",
  minVersion: "TLSv1.2",
  maxVersion: "TLSv1.2",
} as const;

export function linkKey(token: string, run: string): Buffer {
  return createHmac("sha256", token).update(`pawl fleet ${run}`).digest();
}

/** What a worker sets itself up from. */
export interface WorkerConfig {
  definition: RunDefinition;
  launch: Launch;
  briefing: Briefing;
  leaseMs: number;
  /** Whether agents work on a copy of the coordinator's workspace, and not in the worker's own folder. */
  copied: boolean;
}

/** A worktree's id, or null for the run's workspace. Left out where the worker's own folder is meant. */
export type Copied = string | null | undefined;

/** A job for the worker that holds an item. */
export interface RemoteJob<Job> {
  id: string;
  agent: string;
  folder: Copied;
  job: Job;
}

export interface News<Job> {
  remoteJobs: Array<RemoteJob<Job>>;
  /** Of the jobs that the worker has, those that nobody waits for any more. */
  cancelled: string[];
  /** Of its leases, those that have lapsed, and those whose context is to end. */
  lapsed: string[];
  recalled: string[];
}

/** What a worker has changed in its copy of a folder. `pack` is git's objects for it, in base64. */
export interface Patch {
  base: string;
  tree: string;
  pack: string;
}

/** A folder as the coordinator has it. `base` is what its attempt began with. */
export interface Contents {
  base: string;
  tree: string;
  pack: string;
}

/** A message under a lease. One that is sent again has the same `number`, and is acted on once. */
interface Leased {
  agent: string;
  number: number;
}

interface FleetApi<Job = unknown> {
  /** A term is one coordinator's time with the run. The config comes unless the worker has that term's. */
  hello(request: { version: string; term?: string }): { term: string; workerConfig?: WorkerConfig };
  /** The worker's secrets, so that the log is kept free of them too. */
  confide(request: { worker: string; secrets: Array<[name: string, value: string]> }): null;
  /** The worker can't work on this run. */
  withdraw(request: { worker: string; reason: string }): null;
  /** One of the worker's jobs waits this long for its provider, and takes no ticket meanwhile. */
  sleep(request: { worker: string; seconds: number; problem: string }): null;
  lease(request: { term: string; agent: string; site: Site }): { granted: boolean };
  request(request: Leased & { request: AgentRequest }): { reply: Reply; live: boolean; folder: Copied };
  /** Renews the leases, and waits a while for news. */
  heartbeat(request: { worker: string; agents: string[]; remoteJobs: string[] }): News<Job>;
  answer(request: { id: string; answer: { value: unknown } | { problem: string } }): null;
  /** `have`: snapshots whose files the worker need not be sent. */
  exchange(request: Leased & { folder: string | null; patch?: Patch; have: string[] }): Contents;
  /** `gained`: whether the context got any item further. */
  release(request: { agent: string; notice?: string }): { gained: boolean; following: boolean };
}

export type FleetRoute = keyof FleetApi;
export type FleetRequest<Route extends FleetRoute> = Parameters<FleetApi[Route]>[0];
export type FleetReply<Route extends FleetRoute, Job> = ReturnType<FleetApi<Job>[Route]>;

/** What the process that schedules a run needs to know of its workers. */
export interface FleetStatus {
  term: string;
  port: number;
  /** How many more contexts would get an item now. */
  wanted: number;
  /** Tickets that have been brought in during this term, whether or not they got a lease. */
  redeemed: number;
  leases: number;
  /** Of the workers' waits for their providers, the one that ends first. */
  sleep?: Sleep;
  /** For the user, each given once. */
  notices: string[];
  /** Why the run should stop. `fatal`: the set-up is wrong. */
  trouble?: { reason: string; fatal: boolean };
}
