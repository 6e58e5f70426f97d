import { Command } from "commander";
import type { HostFacts } from "../hosts/facts.js";
import { InputError, messageOf } from "../protocol/errors.js";
import { opening } from "./flags.js";
import type { OpenFlags } from "./open.js";

/** What a person types into a conversation to tell Pawl something. */
export interface Typed {
  verb: "start" | "resume" | "status" | "stop";
  /** A procedure file, or a run. */
  subject?: string;
  flags: OpenFlags;
}

const VERBS = ["start", "resume", "status", "stop"] as const;

/** Undefined for an ordinary prompt. After `/pawl` the verb `start` may be left out. */
export function readTyped(prompt: string, host: HostFacts): Typed | undefined {
  const line = (host.ownPrompt?.(prompt) ?? prompt).trim();
  const [, slash, rest = ""] = /^(?:(\/pawl(?::pawl)?)|pawl)(\s.*)?$/s.exec(line) ?? [];
  const words = [...rest.matchAll(/(?:"[^"]*"|'[^']*'|\S)+/g)].map(([word]) => word.replace(/(["'])(.*?)\1/gs, "$2"));
  const named = VERBS.find((verb) => verb === words[0]);
  if (!slash && !named) return undefined;
  const verb = named ?? "start";
  const command = new Command()
    .exitOverride()
    .helpOption(false)
    .configureOutput({ writeErr: () => {} });
  if (verb === "start") opening(command);
  if (verb !== "stop") command.argument("[subject]");
  try {
    command.parse(words.slice(named ? 1 : 0), { from: "user" });
  } catch (error) {
    // "pawl start is slow, why?" is a question for the model.
    if (!slash && Object(error).code === "commander.excessArguments") return undefined;
    const usage = "Type one of: start [FILE] [--items FILE], resume [RUN], status, stop.";
    throw new InputError(`${messageOf(error).replace(/^error: /, "")}\n${usage}`);
  }
  return { verb, subject: command.args[0], flags: command.opts() };
}
