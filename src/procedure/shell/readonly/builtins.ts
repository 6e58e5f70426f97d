import { mayExport, unsafeVariable } from "../variables.js";
import { knownArg } from "../words.js";
import { type Check, everyWord, only } from "./options.js";

// Given `-v 'a[$(cmd)]'`, bash's test runs cmd to work out the subscript.
const test: Check = (args) => {
  for (const [index, arg] of args.entries()) {
    if (arg.optionLike && !arg.single) return `${arg.text} must be quoted`;
    const next = args[index + 1];
    const mayAskIfSet = arg.value === "-v" || (arg.value === null && arg.optionLike);
    if (mayAskIfSet && next && (next.value?.includes("[") ?? true)) return "-v can run commands from a subscript";
  }
  return null;
};

const printf: Check = only(
  "",
  ({ operands: [format] }) => {
    if (format?.value === null) return "its format must be written out, as in printf '%s' VALUE";
    return /%[^a-zA-Z%]*[hjlLtz]*n/.test(format?.value.replaceAll("%%", "") ?? "") ? "%n sets a variable" : null;
  },
  { optionsFirst: true, refused: { "-v": "sets a variable" } },
);

/** Shell builtins that could otherwise set PATH or evaluate text. */
export const BUILTINS: Record<string, Check> = {
  test,
  "[": test,
  // A format such as '--- %s' is no option that bash knows.
  printf: (args, context) => printf(args[0]?.head.startsWith("---") ? [knownArg("--"), ...args] : args, context),
  read: only("-r -d= -n= -N= -t= -u=", ({ operands }, { maySet }) => {
    const unsafe = operands.find(({ value }) => value !== "_" && !maySet(value ?? ""));
    return unsafe ? unsafeVariable(unsafe.text) : null;
  }),
  export: (args) => {
    const unsafe = args.find(({ head, single }) => !single || !mayExport(/^(\w+)=/.exec(head)?.[1] ?? ""));
    return unsafe ? unsafeVariable(unsafe.text.split("=", 1)[0] as string) : null;
  },
  shopt: everyWord(
    /^(-[su]|dotglob|nullglob|globstar|nocaseglob)$/,
    "only the options that choose what a glob matches are known to be safe",
  ),
  set: everyWord(/^([-+][eux]*o?|pipefail|errexit|nounset)$/, "only -e, -u, -x and -o pipefail are known to be safe"),
};
