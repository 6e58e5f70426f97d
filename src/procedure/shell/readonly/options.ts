import { type Arg, knownArg } from "../words.js";

export interface Context {
  /** Judges a command that this one would start. */
  run(argv: readonly Arg[]): string | null;
  /** Whether the shell may set this variable. */
  maySet(name: string): boolean;
}

/** Why a command is not read-only with these arguments, or null. */
export type Check = (args: readonly Arg[], context: Context) => string | null;

export interface Parsed {
  options: Array<{ name: string; value: Arg | undefined }>;
  operands: Arg[];
  /** Whether any of these options is given. */
  has(...names: string[]): boolean;
  /** What these options are given, in order. */
  values(...names: string[]): Array<Arg | undefined>;
}

export interface Forbidden {
  /** Each option that is refused, with what it does. */
  refused: Record<string, string>;
  /** Every short option that takes a value. Leave it out unless the list is complete. */
  valued?: string;
  /** Options that are known to take no value. */
  switches?: RegExp;
}

export const WRITES = "writes a file";
export const RUNS = "runs another program";
export const REWRITES = "it rewrites files";

export function list(names: string): string[] {
  return names.trim().split(/\s+/);
}

function mayBeOption(arg: Arg): string {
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
  judge: (parsed: Parsed, context: Context) => string | null,
  { refused = {}, optionsFirst = false }: { refused?: Record<string, string>; optionsFirst?: boolean } = {},
): Check {
  const names = new Set(list(allowed));
  return (args, context) => {
    const options: Parsed["options"] = [];
    const operands: Arg[] = [];
    for (let index = 0; index < args.length; index++) {
      const arg = args[index] as Arg;
      if (arg.value === "--") return judge(parsed(options, operands.concat(args.slice(index + 1))), context);
      if (!arg.optionLike || arg.value === "-") {
        if (optionsFirst) return judge(parsed(options, args.slice(index)), context);
        operands.push(arg);
        continue;
      }
      if (arg.value === null) return mayBeOption(arg);
      for (const [name, attached] of spell(arg.value, names)) {
        if (!names.has(name) && !names.has(`${name}=`)) return `${name} ${refused[name] ?? "is not known to be safe"}`;
        const takesNext = attached === undefined && !names.has(name);
        const value = takesNext ? args[++index] : attached === undefined ? undefined : knownArg(attached);
        if (value && !value.single) return `${value.text} must be quoted`;
        options.push({ name, value });
      }
    }
    return judge(parsed(options, operands), context);
  };
}

function parsed(options: Parsed["options"], operands: Arg[]): Parsed {
  const values: Parsed["values"] = (...names) =>
    options.filter(({ name }) => names.includes(name)).map(({ value }) => value);
  return { options, operands, values, has: (...names) => values(...names).length > 0 };
}

/** For a command that no argument makes write a file or start a program. */
export const any: Check = () => null;

/**
 * For a command whose operands are harmless, so that only its options need be known. A word that looks like an option
 * is judged as one, even where it is another's value. One listed as `-a=b` is allowed with that value alone.
 */
export function known(allowed: string): Check {
  const names = new Set(list(allowed));
  return (args) => {
    for (const arg of args) {
      const word = optionText(arg);
      if (word === null) return mayBeOption(arg);
      if (word !== "" && word !== "-" && !names.has(word) && !optionsIn(word, names).every((name) => names.has(name)))
        return `${word} is not known to be safe`;
    }
    return null;
  };
}

/** For a command that writes unless it is given one of `needed`. `others` are as for `known`. */
export function withOption(needed: string, otherwise: string, others = ""): Check {
  const check = known(`${needed} ${others}`);
  const [wanted, all] = [list(needed), new Set(list(`${needed} ${others}`))];
  return (args, context) => {
    const given = args.flatMap(({ value }) =>
      value?.startsWith("-") && !value.includes("=") ? optionsIn(value, all) : [],
    );
    // After a second --, the option would be a file's name.
    const undone =
      args.filter(({ value }) => value === "--").length > 1 ||
      args.some(({ head }) => wanted.some((name) => head.startsWith(`${name}=`)));
    if (undone || !given.some((name) => wanted.includes(name))) return `${otherwise}, unless ${wanted[0]} is given`;
    return check(args, context);
  };
}

/** For a command that is safe only if each of its arguments is written out, and matches `pattern`. */
export function everyWord(pattern: RegExp, otherwise: string): Check {
  return (args) => (args.every(({ value }) => pattern.test(value ?? "")) ? null : otherwise);
}

/** For `only`: refuses a second operand, which would name the output. */
export function oneInput({ operands }: Parsed): string | null {
  return operands.length <= 1 && operands.every(({ single }) => single) ? null : "a second operand is written to";
}

/** For `only`: refuses any operand. */
export function none(reason: string): (parsed: Parsed) => string | null {
  return ({ operands }) => (operands.length > 0 ? reason : null);
}

/**
 * For a program with subcommands. A key of `table` is the words that name some, with `|` between the choices for a
 * word. `before` lists, as for `only`, the options that may come first.
 */
export function subcommands(program: string, table: Record<string, Check>, before = ""): Check {
  const entries = Object.entries(table).map(([key, check]) => ({
    path: list(key).map((word) => word.split("|")),
    check,
  }));
  return only(
    before,
    ({ operands }, context) => {
      const entry = entries.find(({ path }) => path.every((choices, i) => choices.includes(operands[i]?.value ?? "")));
      if (entry) return entry.check(operands.slice(entry.path.length), context);
      const nested = entries.some(({ path }) => path.length > 1 && path[0]?.includes(operands[0]?.value ?? ""));
      const named = operands.slice(0, nested ? 2 : 1).map(({ text }) => text);
      return `${[program, ...named].join(" ")} is not known to be read-only`;
    },
    { optionsFirst: true },
  );
}

/** The names of the options in a word: itself up to any `=`, or else each of its letters, but for a trailing number. */
function optionsIn(word: string, names: ReadonlySet<string>): string[] {
  const name = word.split("=", 1)[0] as string;
  if (names.has(name) || !/^-[a-zA-Z]+\d*$/.test(word)) return [name];
  return [...word.slice(1).replace(/\d+$/, "")].map((letter) => `-${letter}`);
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
