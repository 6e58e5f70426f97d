import { type Arg, knownArg } from "../words.js";

/** Why a command is not read-only with these arguments, or null. `run` judges a command that it would start. */
export type Check = (args: readonly Arg[], run: (argv: readonly Arg[]) => string | null) => string | null;

export interface Parsed {
  options: Array<{ name: string; value: Arg | undefined }>;
  operands: Arg[];
}

export interface Forbidden {
  /** Each option that is refused, with what it does. */
  refused: Record<string, string>;
  /** Every short option that takes a value. Leave it out unless the list is complete. */
  valued?: string;
  /** Options that are known to take no value. */
  switches?: RegExp;
}

export function list(names: string): string[] {
  return names.trim().split(/\s+/);
}

export function mayBeOption(arg: Arg): string {
  return `${arg.text} could turn out to be an option, so write it out, or quote it and put -- before it`;
}

/** For a command with too many options to list, of which only a few act. */
export function forbid({ refused, valued, switches }: Forbidden): Check {
  return (args) => {
    // After an option that may take a value, the next word may be that value, even if it is `--` or `-e`.
    let inDoubt = false;
    for (let index = 0; index < args.length; index++) {
      const arg = args[index] as Arg;
      if (arg.value === "--" && !inDoubt) return null;
      const word = optionText(arg);
      if (word === null) return mayBeOption(arg);

      let valueMayFollow = false;
      if (word.startsWith("--")) {
        const name = word.split("=", 1)[0] as string;
        // getopt and git accept any unambiguous abbreviation.
        const match = name === "--" ? undefined : Object.keys(refused).find((option) => option.startsWith(name));
        if (match) return `${match} ${refused[match]}`;
        valueMayFollow = name === word;
      } else if (word.startsWith("-")) {
        valueMayFollow = valued === undefined;
        for (let at = 1; at < word.length; at++) {
          const letter = word.charAt(at);
          if (refused[`-${letter}`]) return `-${letter} ${refused[`-${letter}`]}`;
          if (!valued?.includes(letter)) continue;
          if (at < word.length - 1) break;
          if (!inDoubt && args[index + 1]?.single) index++;
          else valueMayFollow = true;
        }
      }
      inDoubt = valueMayFollow && !switches?.test(word);
    }
    return null;
  };
}

/**
 * For a command whose operands matter, so that every option must be known. In `allowed`, a trailing `=` marks an
 * option that takes a value. With `optionsFirst`, options end at the first operand.
 */
export function only(
  allowed: string,
  judge: (parsed: Parsed, run: Parameters<Check>[1]) => string | null,
  { refused = {}, optionsFirst = false }: { refused?: Record<string, string>; optionsFirst?: boolean } = {},
): Check {
  const known = new Set(list(allowed));
  return (args, run) => {
    const options: Parsed["options"] = [];
    const operands: Arg[] = [];
    for (let index = 0; index < args.length; index++) {
      const arg = args[index] as Arg;
      if (arg.value === "--") return judge({ options, operands: operands.concat(args.slice(index + 1)) }, run);
      if (!arg.optionLike || arg.value === "-") {
        if (optionsFirst) return judge({ options, operands: args.slice(index) }, run);
        operands.push(arg);
        continue;
      }
      if (arg.value === null) return mayBeOption(arg);
      for (const [name, attached] of spell(arg.value, known)) {
        if (!known.has(name) && !known.has(`${name}=`)) return `${name} ${refused[name] ?? "is not known to be safe"}`;
        const takesNext = attached === undefined && !known.has(name);
        const value = takesNext ? args[++index] : attached === undefined ? undefined : knownArg(attached);
        if (value && !value.single) return `${value.text} must be quoted`;
        options.push({ name, value });
      }
    }
    return judge({ options, operands }, run);
  };
}

/** The options in one word, each with the value attached to it. */
function spell(word: string, known: ReadonlySet<string>): Array<[string, string | undefined]> {
  if (word.startsWith("--")) {
    const equals = word.indexOf("=");
    return [equals < 0 ? [word, undefined] : [word.slice(0, equals), word.slice(equals + 1)]];
  }
  const options: Array<[string, string | undefined]> = [];
  for (let at = 1; at < word.length; at++) {
    const name = `-${word.charAt(at)}`;
    if (known.has(`${name}=`)) return [...options, [name, word.slice(at + 1) || undefined]];
    options.push([name, undefined]);
  }
  return options;
}

/** As much of a word as tells which option it is: "" for an operand, null when that can't be known. */
function optionText(arg: Arg): string | null {
  if (!arg.optionLike) return "";
  return arg.value ?? (/^--[\w-]+=/.test(arg.head) ? arg.head : null);
}
