import { mayGiveReader, unsafeVariable } from "../variables.js";
import { type Arg, knownArg } from "../words.js";
import { type Check, only } from "./options.js";

const INPUT: Arg = { text: "the input of xargs", value: null, head: "", optionLike: true, single: false };

/** Commands that start another command, and are as read-only as that one is. */
export const WRAPPERS: Record<string, Check> = {
  time: only("-p -v", ({ operands }, { run }) => run(operands), { optionsFirst: true }),
  nice: only("-n=", ({ operands }, { run }) => run(operands), { optionsFirst: true }),
  timeout: only(
    "-s= -k= -v --signal= --kill-after= --foreground --preserve-status",
    ({ operands: [duration, ...argv] }, { run }) => (duration?.single ? run(argv) : "its duration must be written out"),
    { optionsFirst: true },
  ),
  env: only(
    "-0",
    ({ operands }, { run }) => {
      for (const [index, { head, single, value }] of operands.entries()) {
        const name = /^([^=]*)=/.exec(head)?.[1];
        if (name === undefined || !single) return run(operands.slice(index));
        if (!mayGiveReader(name, value?.slice(name.length + 1))) return unsafeVariable(name);
      }
      return null;
    },
    { optionsFirst: true },
  ),
  command: only("-v -V", ({ options, operands }, { run }) => (options.length > 0 ? null : run(operands)), {
    optionsFirst: true,
  }),
  // It shortens the output of these for a model. Its other subcommands have options of their own.
  rtk: (args, { run }) => {
    if (args[0]?.value === "proxy") return run(args.slice(1));
    return /^(git|gh|ls)$/.test(args[0]?.value ?? "") ? run(args) : "only rtk git, gh, ls and proxy are known";
  },
  xargs: only(
    "-0 -r -t -x -n= -L= -P= -d= -s= -a= -I= --null --no-run-if-empty --max-args= --max-procs= --delimiter=",
    ({ options, operands, values }, { run }) => {
      let argv = operands.length > 0 ? operands : [knownArg("echo")];
      const [marker, ...others] = values("-I").map((given) => given?.value || null);
      if (marker === null || others.length > 0) return "-I must be given once, with its marker written out";
      if (marker) argv = substitute(argv, marker, { optionLike: true, single: true });
      // A later -n or -L cancels -I, and the input goes at the end after all.
      const last = options.findLast(({ name }) => /^(-[ILn]|--max-args)$/.test(name));
      return run(last?.name === "-I" ? argv : [...argv, INPUT]);
    },
    { optionsFirst: true },
  ),
};

/** The arguments as they are once each `marker` is replaced by something unknown. */
export function substitute(argv: readonly Arg[], marker: string, by: Pick<Arg, "optionLike" | "single">): Arg[] {
  return argv.map((arg) => {
    const at = arg.head.indexOf(marker);
    if (at < 0 && arg.value !== null) return arg;
    // The unknown part of a word may hold the marker too, or the end of it.
    const head = arg.head.slice(0, at < 0 ? Math.max(0, arg.head.length - marker.length + 1) : at);
    const optionLike = arg.optionLike || (head === "" && by.optionLike);
    return { text: arg.text, value: null, head, optionLike, single: arg.single && by.single };
  });
}
