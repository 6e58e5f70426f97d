import type { Command } from "commander";

/** What a group of commands is declared with. A command's code is loaded only when it runs, which keeps `status` quick. */
export interface Commands {
  /** Starts a section of the help. */
  heading(text: string): void;
  /** Declares a command that takes `--json`, and whose action returns the exit code. */
  // biome-ignore lint/suspicious/noExplicitAny: commander passes each command its own arguments and flags
  add(usage: string, description: string, action: (...args: any[]) => Promise<number>): Command;
  /** The words after `--`. */
  hostArgs: string[];
}
