import { joined } from "../template.js";
import type { ShellScript } from "./parse.js";
import { matchesWord, matchesWords, type PatternWord, readPattern, type ShellPattern } from "./pattern.js";
import { whyNotReadonly } from "./readonly/index.js";
import { mayExport, mayGiveReader, maySet, maySetAmongReaders, unsafeVariable } from "./variables.js";
import type { SimpleCommand } from "./walk.js";

export type ShellRule = "readonly" | ShellPattern;

const QUOTED_LENGTH_MAX = 120;
const REASON_LENGTH_MAX = 300;

/**
 * Null when every command in the script matches some rule; otherwise one sentence for the agent, naming the first
 * that doesn't. Redirects are not judged here: the caller treats `writes` as edits.
 */
export function whyNotAllowed(script: ShellScript, rules: readonly ShellRule[]): string | null {
  if (script.problem !== null) return `The command can't be checked: ${clip(script.problem, REASON_LENGTH_MAX)}`;
  const patterns = rules.filter((rule) => rule !== "readonly");
  const readable = patterns.map(readPattern).filter((words) => typeof words !== "string");

  const matched = (command: SimpleCommand): boolean => readable.some((words) => matchesPattern(words, command));
  const readonly = rules.includes("readonly");
  // A command that only a pattern admits may read any variable.
  const amongReaders = (): boolean =>
    readonly &&
    !script.actions.some(
      (action) => action.type === "command" && matched(action.command) && whyNotReadonly(action.command.argv, maySet),
    );
  let lenient: boolean | undefined;
  const settable = (name: string): boolean => {
    if (maySet(name)) return true;
    lenient ??= amongReaders();
    return lenient && maySetAmongReaders(name);
  };

  for (const action of script.actions) {
    if (action.type === "hazard") return refusal(action.text, "is not allowed", action.reason);
    if (action.type === "loop") {
      if (settable(action.variable)) continue;
      return refusal(action.text, "is not allowed", unsafeVariable(action.variable));
    }
    const { command } = action;
    if (matched(command)) continue;

    const [name, ...args] = command.argv;
    const unsafe = command.assignments.find(({ name: variable, word }) => {
      if (!name) return !settable(variable);
      return (
        !isHarmless(variable, command) && !(readonly && mayGiveReader(variable, word.value?.slice(variable.length + 1)))
      );
    });
    if (unsafe) return refusal(command.text, "is not allowed", unsafeVariable(unsafe.name));
    if (name?.value === null) return refusal(command.text, "is not allowed", "the command name must be written out");
    if (!name || (name.value === "cd" && args.filter((arg) => arg.value !== "--").length <= 1)) continue;

    if (!readonly) {
      const listed = patterns.map((pattern) => `\`${joined(pattern)}\``).join(", ");
      return refusal(command.text, "matches no allowed command", listed ? `use ${listed}` : "there are none");
    }
    const reason = whyNotReadonly(command.argv, settable);
    const verdict = patterns.length > 0 ? "matches no allowed command and is not read-only" : "is not read-only";
    if (reason) return refusal(command.text, verdict, reason);
  }
  return null;
}

function matchesPattern(words: readonly PatternWord[], command: SimpleCommand): boolean {
  const { assignments, argv } = command;
  const required = words.filter(({ assigns }) => assigns !== null);
  // Assignments are matched apart from the other words, or a leading * would swallow PATH=.
  const permitted = assignments.every(({ name, word }) => {
    const named = required.find(({ assigns }) => assigns === name);
    return named ? matchesWord(named, word) : isHarmless(name, command);
  });
  const present = required.every(({ assigns }) => assignments.some(({ name }) => name === assigns));
  return permitted && present && argv[0]?.value !== null && matchesWords(words.slice(required.length), argv);
}

function isHarmless(variable: string, { argv: [name] }: SimpleCommand): boolean {
  if (!name) return maySet(variable);
  return mayExport(variable) || (variable === "IFS" && name.value === "read");
}

function refusal(text: string, verdict: string, reason: string): string {
  return `\`${clip(text, QUOTED_LENGTH_MAX)}\` ${verdict}: ${clip(reason, REASON_LENGTH_MAX)}`;
}

/** On one line, and no longer than this. */
export function clip(text: string, lengthMax: number): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > lengthMax ? `${line.slice(0, lengthMax)}…` : line;
}
