import { type Arg, knownArg } from "./words.js";

type Selector = (args: readonly Arg[]) => Arg[];

const WRAPPERS = new Set("sudo doas env command exec nohup nice time timeout xargs".split(" "));

const CHANGES = new Map<string, Selector>([
  ...["tee", "rm", "rmdir", "unlink", "shred", "mkdir", "ln"].map((name): [string, Selector] => [name, operands]),
  ["mv", (args) => [...operands(args), ...joined(args, "--target-directory=")]],
  ["touch", (args) => operands(args, /^(-[drt]|--date|--reference)$/)],
  ["truncate", (args) => operands(args, /^(-[sr]|--size|--reference)$/)],
  ["cp", destination],
  ["install", destination],
  ["rsync", (args) => operands(args).slice(-1)],
  ["chmod", (args) => (has(args, /^(-[rwx]+$|--reference)/) ? operands(args) : operands(args).slice(1))],
  ["chown", (args) => operands(args).slice(1)],
  ["chgrp", (args) => operands(args).slice(1)],
  ["dd", (args) => joined(args, "of=")],
  ["sed", editedInPlace],
  ["perl", editedInPlace],
  ["sort", (args) => [...after(args, /^(-o|--output)$/), ...joined(args, "--output=")]],
  ["git", (args) => (/^(rm|mv|restore)$/.test(args[0]?.value ?? "") ? operands(args.slice(1)) : [])],
]);

/** The arguments that name files which a well-known command changes. */
export function touchedBy(argv: readonly Arg[]): Arg[] {
  const start = WRAPPERS.has(programOf(argv[0])) ? argv.findIndex((arg) => CHANGES.has(programOf(arg))) : 0;
  const select = CHANGES.get(programOf(argv[start]));
  return select?.(argv.slice(start + 1)).filter((arg) => arg.value) ?? [];
}

function programOf(arg: Arg | undefined): string {
  return arg?.value?.split("/").at(-1) ?? "";
}

function destination(args: readonly Arg[]): Arg[] {
  const named = [...after(args, /^(-t|--target-directory)$/), ...joined(args, "--target-directory=")];
  return named.length > 0 ? named : operands(args).slice(-1);
}

function editedInPlace(args: readonly Arg[]): Arg[] {
  if (!has(args, /^(-[a-zE0]*i|--in)/)) return [];
  // BSD sed takes an empty backup suffix as a word of its own.
  const files = operands(args, /^(-[nprE]*[ef]|--expression|--file)$/).filter((arg) => arg.value !== "");
  return has(args, /^(-[nprE]*[ef]|--expression|--file)/) ? files : files.slice(1);
}

function operands(args: readonly Arg[], takesValue?: RegExp): Arg[] {
  const end = args.findIndex((arg) => arg.value === "--");
  return args.filter((arg, index) => {
    if (end >= 0 && index > end) return true;
    return !arg.head.startsWith("-") && !takesValue?.test(args[index - 1]?.head ?? "");
  });
}

function has(args: readonly Arg[], option: RegExp): boolean {
  return args.some((arg) => option.test(arg.head));
}

function after(args: readonly Arg[], option: RegExp): Arg[] {
  return args.filter((_, index) => option.test(args[index - 1]?.head ?? ""));
}

function joined(args: readonly Arg[], prefix: string): Arg[] {
  return args.flatMap(({ value }) => (value?.startsWith(prefix) ? [knownArg(value.slice(prefix.length))] : []));
}
