import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "../protocol/errors.js";
import type { FleetConfig } from "../protocol/events.js";
import { wholeNumber } from "./flag-values.js";

export interface FleetFlags {
  /** False for `--no-temporal`. */
  temporal?: string | false;
  queue?: string;
  listen?: { host: string; port: number };
  advertise?: string;
  lease?: number;
  jobs?: number;
}

const LEASE_SECONDS = { least: 2, most: 3600 };
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+)|([\da-f]*:[\da-f]*:[\da-f:.]*))(?::(\d{1,5}))?$/i;
export const DEFAULT_QUEUE = "pawl";
const DEFAULTS = { queue: DEFAULT_QUEUE, host: "127.0.0.1", port: 0, leaseSeconds: 30 };

/** The fleet that the flags ask for, if any. What they leave out is as it was `before`. */
export function fleetConfigOf(flags: FleetFlags, before?: FleetConfig): FleetConfig | undefined {
  const temporal = flags.temporal ?? before?.temporal;
  if (temporal === "") throw new InputError("--temporal needs an address, such as localhost:7233");
  if (!temporal) {
    const stray = (["queue", "listen", "advertise", "lease"] as const).find((flag) => flags[flag] !== undefined);
    if (stray) throw new InputError(`--${stray} is for a fleet, so it needs --temporal ADDRESS`);
    return undefined;
  }
  const kept: Omit<FleetConfig, "temporal"> = before ?? DEFAULTS;
  return {
    ...kept,
    ...flags.listen,
    temporal,
    queue: flags.queue ?? kept.queue,
    advertise: flags.advertise ?? (flags.listen ? undefined : kept.advertise),
    leaseSeconds: flags.lease ?? kept.leaseSeconds,
    agentsMax: flags.jobs ?? kept.agentsMax,
  };
}

/** The flags with which `run` and `resume` coordinate a fleet. */
export function fleetOptions(command: Command): Command {
  const { least, most } = LEASE_SECONDS;
  command
    .option("--temporal <address>", "have `pawl worker`s run the agents, scheduled by Temporal at HOST:PORT")
    .option("--queue <name>", "with --temporal: the workers' task queue; pawl by default")
    .option("--listen <host[:port]>", "with --temporal: where to listen for workers; 127.0.0.1 by default", place)
    .option("--advertise <host[:port]>", "with --temporal: where workers reach that, if elsewhere", (text) => {
      place(text);
      return text;
    })
    .option(
      "--lease <seconds>",
      "with --temporal: how long a worker may be silent; 30 by default",
      wholeNumber(least, most),
    );
  return command.name() === "resume" ? command.option("--no-temporal", "go on with agents on this machine") : command;
}

function place(text: string): { host: string; port: number } {
  const [, bracketed, name, bare, port = "0"] = HOST.exec(text) ?? [];
  const host = bracketed ?? name ?? bare;
  if (host === undefined || /^\d+$/.test(host) || Number(port) > 65_535)
    throw new InvalidArgumentError("Give HOST or HOST:PORT, such as 0.0.0.0:7400.");
  return { host, port: Number(port) };
}
