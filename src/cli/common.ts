import { userInfo } from "node:os";
import type { Command } from "commander";
import { Operator } from "../client/operator.js";
import { InputError } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { pawlHome } from "../protocol/home.js";
import type { Result } from "../protocol/operator.js";
import type { Standing } from "../views/terminal/status.js";

const ITEMS_SHOWN_MAX = 20;

/** What each command's file exports. */
export interface Subcommand {
  /** Every command has `--json` besides. */
  flags?(command: Command): unknown;
  /** Takes its arguments, its flags, the words after `--` and its own name. Returns the exit code, or nothing for 0. */
  // biome-ignore lint/suspicious/noExplicitAny: commander passes each command its own arguments and flags
  action(...args: any[]): number | void | Promise<number> | Promise<void>;
}

export interface Printing {
  json?: boolean;
}

/** With PAWL_TOKEN, a command can do only what that user can. */
export function connect(): Operator {
  const token = process.env.PAWL_TOKEN?.trim();
  if (token !== undefined && !/^[\w-]+$/.test(token))
    throw new InputError("PAWL_TOKEN is set, and is not a token. Set it to one from `pawl user add`, or unset it.");
  return new Operator(pawlHome(), undefined, token);
}

/** For the commands that only a person may give. The runner marks its agents' environment. */
export function connectAsPerson(): Operator {
  const home = pawlHome();
  if (process.env.PAWL_AGENT_OF === home)
    throw new InputError(
      "this command is for a person, and it was given from an agent's shell. An agent can call pawl_ask.",
    );
  return connect();
}

/** For the commands that reach the state folder by no route of the daemon. */
export function connectAsOperator(): Operator {
  const operator = connectAsPerson();
  if (operator.token)
    throw new InputError("PAWL_TOKEN: this command is for the operator, and no user's role allows it");
  return operator;
}

/** The run that a command means: the one named, or this workspace's latest, or else the latest anywhere. */
export async function runMeant(operator: Operator, name: string | undefined): Promise<string> {
  return name ?? operator.latest(process.cwd(), console.error);
}

export function onTerminal({ json }: Printing): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !json;
}

/** Anything but a yes is a no. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) =>
    terminal.once("close", () => resolve("")).question(`${question} [y/N] `, resolve),
  );
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

export function person(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in the password file.
    return "the operator";
  }
}

export function print({ json }: Printing, value: unknown, text: string): void {
  console.log(json ? stringify(value, 2) : text);
}

export function warn(text: string): void {
  console.error(`pawl: warning: ${text}`);
}

export async function allResults(operator: Operator, run: string): Promise<Result[]> {
  const pages: Result[][] = [];
  for await (const page of operator.results(run)) pages.push(page);
  return pages.flat();
}

export async function standingOf(operator: Operator, run: string, limit = ITEMS_SHOWN_MAX): Promise<Standing> {
  const standing = await operator.call("standing", { run, limit });
  return standing.counts.failed > 0 ? { ...standing, failures: await operator.page("causes", { run }) } : standing;
}
