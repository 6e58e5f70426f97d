import type { ShellScript } from "./parse.js";
import { matchesWord, matchesWords, type PatternWord, readPattern, type ShellPattern } from "./pattern.js";
import { whyNotReadonly } from "./readonly/index.js";
import { mayExport, maySet, unsafeVariable } from "./variables.js";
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

  for (const action of script.actions) {
    if (action.type === "hazard") return refusal(action.text, "is not allowed", action.reason);
    const { command } = action;
    if (readable.some((words) => matchesPattern(words, command))) continue;

    const [name, ...args] = command.argv;
    const unsafe = command.assignments.find((assignment) => !isHarmless(assignment.name, command));
    if (unsafe) return refusal(command.text, "is not allowed", unsafeVariable(unsafe.name));
    if (name?.value === null) return refusal(command.text, "is not allowed", "the command name must be written out");
    if (!name || (name.value === "cd" && args.filter((arg) => arg.value !== "--").length <= 1)) continue;

    if (!rules.includes("readonly")) {
      const listed = patterns.map((pattern) => `\`${pattern.map(({ text }) => text).join("")}\``).join(", ");
      return refusal(command.text, "matches no allowed command", listed ? `use ${listed}` : "there are none");
    }
    const reason = whyNotReadonly(command.argv);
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

function clip(text: string, lengthMax: number): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > lengthMax ? `${line.slice(0, lengthMax)}…` : line;
}
