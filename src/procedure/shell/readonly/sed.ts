import { knownArg } from "../words.js";
import { type Check, only } from "./options.js";

const SCRIPT_LENGTH_MAX = 4000;

// A delimiter inside a bracket expression doesn't end the regular expression. The lookaheads leave one way to match.
const BRACKET = String.raw`\[(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:\w+:\]|\[(?![:.=])|[^\][\n])*\]`;
const LINE = String.raw`(?:[+~]?\d+(?:~\d+)?|\$|/(?:\\.|${BRACKET}|[^/\\[\n])*/[IM]*)`;
const ADDRESS = `(?:${LINE}(?: *, *${LINE})? *)?(?:! *)?`;
const FIELD = String.raw`(?:\\.|(?!\1)[^\\\n])*\1`;
const SUBSTITUTE = String.raw`s([/|#,@:%!~])(?:\\.|${BRACKET}|(?!\1)[^\\[\n])*\1${FIELD}[gpiImM\d]*`;
const TRANSLITERATE = String.raw`y/[^/\\[\n]*/[^/\\[\n]*/`;
const PLAIN = String.raw`[pPdDnNgGhHxzF=}]|[qQl](?: *\d+)?|[:btT](?: *\w+)?`;
const COMMAND = new RegExp(
  String.raw`${ADDRESS}(?:\{|(?:${SUBSTITUTE}|${TRANSLITERATE}|${PLAIN})(?= *(?:[;}\n]|$)))[\s;]*`,
  "gy",
);

const IN_PLACE = "writes the file";

const checkOptions: Check = only(
  "-n -E -r -s -u -z -e= --quiet --silent --regexp-extended --separate --null-data --posix --sandbox --expression=",
  ({ operands, values }) => {
    const given = values("-e", "--expression");
    for (const script of given.length > 0 ? given : operands.slice(0, 1)) {
      if (typeof script?.value !== "string") return "its script must be written out";
      if (!onlyPrints(script.value)) return "its script does more than select, substitute and print";
    }
    return null;
  },
  { refused: { "-i": IN_PLACE, "-I": IN_PLACE, "--in-place": IN_PLACE, "-f": "runs a script that can't be seen" } },
);

export const sed: Check = (given, context) => {
  // Whatever the numbers in "${from},${to}p" are, the script does the same kind of thing.
  const args = given.map((arg) =>
    arg.sample !== undefined && onlyPrints(arg.sample) ? knownArg(arg.sample, arg.text) : arg,
  );
  // BSD sed stops reading options at the first operand, and would run that as the script whatever -e comes later.
  const isScriptOption = (value: string): boolean => /^-(\w*e|-expression)/.test(value);
  const first = args.findIndex(({ head, optionLike }) => !optionLike || isScriptOption(head));
  const late = args[first]?.optionLike === false && args.slice(first).some(({ head }) => isScriptOption(head));
  return checkOptions(args, context) ?? (late ? "-e must come before the file names" : null);
};

function onlyPrints(script: string): boolean {
  return script.length <= SCRIPT_LENGTH_MAX && script.trim().replace(COMMAND, "") === "";
}
