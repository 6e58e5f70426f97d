import type { Arg } from "../words.js";
import { awk } from "./awk.js";
import { BUILTINS } from "./builtins.js";
import { find } from "./find.js";
import { git } from "./git.js";
import { type Check, forbid, list, only, type Parsed } from "./options.js";
import { sed } from "./sed.js";
import { WRAPPERS } from "./wrappers.js";

const WRAPPERS_MAX = 8;
const WRITES = "writes a file";
const RUNS = "runs another program";

/** No argument makes these write a file or start a program. */
const ALWAYS = list(`
  ls cat tac head tail wc nl grep egrep fgrep cut tr paste join comm column fold fmt expand unexpand rev jq diff cmp
  od hexdump strings stat du df realpath readlink basename dirname md5sum sha1sum sha256sum sha512sum shasum cksum
  echo seq expr pwd which whereis type whoami id groups uname nproc uptime printenv ps pgrep sleep
  true false : exit break continue
`);

/** Read-only when asked for nothing but their version. */
const VERSIONED = new Set(
  list(`
    node npm npx pnpm yarn bun deno tsc python python3 pip pip3 uv pytest ruff ruby gem perl php java javac mvn go
    cargo rustc dotnet gcc g++ cc clang make cmake docker gh curl bash zsh
  `),
);
const OTHER_VERSION_FORMS = new Set([
  "node -v",
  "npm -v",
  "tsc -v",
  "python -V",
  "python3 -V",
  "java -version",
  "go version",
]);

const CHECKS = new Map<string, Check>([
  ...ALWAYS.map((name): [string, Check] => [name, () => null]),
  ...Object.entries<Check>({
    ...BUILTINS,
    ...WRAPPERS,
    git,
    find,
    sed,
    awk,
    gawk: awk,
    mawk: awk,
    rg: forbid({ refused: { "--pre": RUNS, "--hostname-bin": RUNS }, valued: "ABCEMTdefgjmrt" }),
    fd: forbid({ refused: { "-x": RUNS, "-X": RUNS, "--exec": RUNS, "--exec-batch": RUNS }, valued: "ESCcdejot" }),
    sort: forbid({ refused: { "-o": WRITES, "--output": WRITES, "--compress-program": RUNS }, valued: "STkt" }),
    tree: forbid({ refused: { "-o": WRITES, "-R": WRITES } }),
    file: forbid({ refused: { "-C": WRITES, "--compile": WRITES }, valued: "FPefm" }),
    base64: forbid({ refused: { "-o": WRITES, "--output": WRITES } }),
    // Where options end at the first operand, `uniq in -c` writes a file named -c.
    uniq: only("-c -d -D -i -u -z -f= -s= -w= --count --repeated --unique --ignore-case", oneInput, {
      optionsFirst: true,
    }),
    xxd: only("-b -i -p -u -c= -g= -l= -s=", oneInput, { optionsFirst: true }),
    hostname: only("-f -s", ({ operands }) => (operands.length > 0 ? "an operand sets the name" : null)),
    date: (args) =>
      args.every(({ value }) => /^(\+|-[uR]$|-I[a-z]*$|--(utc|iso-8601|rfc-3339|date=))/.test(value ?? ""))
        ? null
        : "only +FORMAT, -u, -R, -I and --date= are known not to set the clock",
  }),
]);

/** Why a command may change something or start another program, or null when it only reads. */
export function whyNotReadonly([command, ...args]: readonly Arg[], depth = 0): string | null {
  if (!command) return null;
  if (command.value === null) return "the command name must be written out";
  if (depth > WRAPPERS_MAX) return "it is wrapped too deeply";
  // Anywhere else, a file named like a known program may be anything.
  const name = command.value.replace(/^\/(usr\/)?bin\//, "");
  const check = CHECKS.get(name);
  const sole = args.length === 1 ? args[0]?.value : null;
  if ((sole === "--version" && (check || VERSIONED.has(name))) || OTHER_VERSION_FORMS.has(`${name} ${sole}`)) {
    return null;
  }
  if (!check) return `${name} is not a known read-only command`;
  return check(args, (argv) => whyNotReadonly(argv, depth + 1));
}

function oneInput({ operands }: Parsed): string | null {
  return operands.length <= 1 && operands.every(({ single }) => single) ? null : "a second operand is written to";
}
