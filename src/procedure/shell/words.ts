import type { Word, WordPart } from "unbash";

/** What is known about one argument before the shell runs. */
export interface Arg {
  /** As written. */
  text: string;
  /** With quotes resolved, or null when only running the shell would tell. */
  value: string | null;
  /** The text that it is known to start with. */
  head: string;
  /** Whether it may be, or may expand to, a word that starts with "-". */
  optionLike: boolean;
  /** Whether it stays exactly one word. */
  single: boolean;
}

/** What a variable is known to hold: an integer, or a name that can't pass for an option. */
export type VariableKind = "number" | "name";
export type Variables = ReadonlyMap<string, VariableKind>;

export const NO_VARIABLES: Variables = new Map();

const SHELL_VARIABLES: Variables = new Map([
  ["?", "number"],
  ["#", "number"],
  ["$", "number"],
  ["HOME", "name"],
  ["PWD", "name"],
]);
const NUMBER_RANGE = /^\{\d+\.\.\d+\}$/;
const NAME_LIST = /^\{[\w.][\w./-]*(,[\w.][\w./-]*)*\}$/;

export function knownArg(value: string, text: string = value): Arg {
  return { text, value, head: value, optionLike: value.startsWith("-"), single: true };
}

export function readWord(word: Word, variables: Variables): Arg {
  const { text } = word;
  // ~user, ~+ and ~- name directories that we can't know.
  if (/^~[^/]/.test(text)) return { text, value: null, head: "", optionLike: /[$`]/.test(text), single: false };
  if (!word.parts) return knownArg(word.value, text);

  const arg: Arg = knownArg("", text);
  let started = false;
  // A number may be negative, and letters after it would then be short options: -1O.
  let afterNumber = false;
  for (const { part, quoted } of flatten(word.parts)) {
    if (part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted") {
      if (!started && (afterNumber ? /^[\w-]/ : /^-/).test(part.value)) arg.optionLike = true;
      if (arg.value !== null) arg.value = arg.head += part.value;
      started ||= part.value !== "";
      continue;
    }
    const oneWord = quoted ? !/^\$(@|\{.*@)/s.test(part.text) : part.type === "ProcessSubstitution";
    const tame = isTame(part, variables);
    // An unquoted expansion is split at spaces, so it can add an option whatever comes before it.
    if (!tame && !oneWord) arg.head = "";
    if (!tame && (!oneWord || !started)) arg.optionLike = true;
    const number = variableKind(part, variables) === "number";
    if (afterNumber && !started) arg.optionLike = true;
    arg.value = null;
    arg.single &&= oneWord || (part.type !== "BraceExpansion" && number);
    afterNumber = number;
    started ||= !number;
  }
  return arg;
}

/** What a variable holds once it is given this word. Other variables are not consulted, so one pass settles a loop. */
export function kindOf(word: Word): VariableKind | undefined {
  if (isNumber(word, NO_VARIABLES)) return "number";
  const { optionLike } = readWord(word, NO_VARIABLES);
  return !optionLike && /^[\w./~*{][^\s$`]*$/.test(word.value) ? "name" : undefined;
}

export function isNumber(word: Pick<Word, "value" | "parts">, variables: Variables): boolean {
  if (!word.parts) return /^(\d+|0x[\da-f]+)$/i.test(word.value);
  const parts = flatten(word.parts);
  return parts.every(({ part }) =>
    part.type === "Literal" ? /^\d+$/.test(part.value) : variableKind(part, variables) === "number",
  );
}

/** The kind of `name`, `$name` or `${name}`. */
export function lookUp(reference: string, variables: Variables): VariableKind | undefined {
  const name = /^\$\{(\w+)\}$/.exec(reference)?.[1] ?? reference.replace(/^\$/, "");
  return variables.get(name) ?? SHELL_VARIABLES.get(name);
}

function variableKind(part: WordPart, variables: Variables): VariableKind | undefined {
  if (part.type === "ArithmeticExpansion") return "number";
  if (part.type === "BraceExpansion") return NUMBER_RANGE.test(part.text) ? "number" : undefined;
  if (part.type === "ParameterExpansion" && part.prefix === "#") return "number";
  if (part.type === "ParameterExpansion" || part.type === "SimpleExpansion") return lookUp(part.text, variables);
  return undefined;
}

/** Whether an expansion gives only names or numbers. A glob is trusted to match ordinary file names. */
function isTame(part: WordPart, variables: Variables): boolean {
  if (part.type === "Glob") return !/[$`]/.test(part.text);
  if (part.type === "BraceExpansion") return NAME_LIST.test(part.text);
  return part.type === "ProcessSubstitution" || variableKind(part, variables) !== undefined;
}

function flatten(parts: readonly WordPart[], quoted = false): Array<{ part: WordPart; quoted: boolean }> {
  return parts.flatMap((part) => (part.type === "DoubleQuoted" ? flatten(part.parts, true) : [{ part, quoted }]));
}
