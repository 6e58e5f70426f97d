import { type Arg, knownArg } from "../words.js";
import { asksAbout } from "./about.js";
import { awk } from "./awk.js";
import { BUILTINS } from "./builtins.js";
import { DATABASES } from "./databases.js";
import { find } from "./find.js";
import { FORMATS } from "./formats.js";
import { gh } from "./gh.js";
import { git } from "./git.js";
import { LINTERS } from "./linters.js";
import { NETWORK } from "./network.js";
import {
  any,
  type Check,
  type Context,
  everyWord,
  forbid,
  known,
  list,
  none,
  oneInput,
  only,
  RUNS,
  WRITES,
} from "./options.js";
import { sed } from "./sed.js";
import { SERVICES } from "./services.js";
import { TOOLCHAINS } from "./toolchains.js";
import { WRAPPERS } from "./wrappers.js";

const WRAPPERS_MAX = 8;

/** No argument makes these write a file or start a program. */
const ALWAYS = list(`
  ls cat tac head tail wc nl grep egrep fgrep cut tr paste join comm column fold fmt expand unexpand rev jq diff cmp
  od hexdump strings stat du df realpath readlink basename dirname md5sum sha1sum sha256sum sha512sum shasum cksum
  echo seq expr pwd which whereis type whoami id groups uname nproc uptime printenv ps pgrep sleep
  true false : exit break continue pushd popd dirs
  zcat gzcat bzcat xzcat zipinfo readelf otool c++filt pdfinfo md5 b2sum sha224sum sha384sum numfmt factor tsort pr look
  cal bc tty locale getconf getent who w free vmstat vm_stat lscpu lsblk lsb_release sw_vers lsattr getfacl mdls mdfind
  pidof pstree netstat dig nslookup host whois pg_isready eza exa tokei uuidgen
`);

const date: Check = only(
  "-I= -u -R -j -d= -r= -v= -f= --utc --date= --reference= --iso-8601 --rfc-3339= --rfc-email",
  ({ operands, has }) =>
    has("-j") || operands.every(({ head, single }) => single && head.startsWith("+"))
      ? null
      : "an operand other than +FORMAT can set the clock",
  { refused: { "-s": "can set the clock", "--set": "can set the clock" } },
);

const CHECKS = new Map<string, Check>([
  ...ALWAYS.map((name): [string, Check] => [name, any]),
  ...Object.entries<Check>({
    ...BUILTINS,
    ...WRAPPERS,
    ...DATABASES,
    ...FORMATS,
    ...LINTERS,
    ...NETWORK,
    ...SERVICES,
    ...TOOLCHAINS,
    gh,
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
    hostname: only("-f -s -i -I", none("an operand sets the name")),
    // The value of -I is joined to it, or left out.
    date: (args, context) =>
      date(
        args.map((arg) => (arg.value === "-I" ? knownArg("-Idate") : arg)),
        context,
      ),
    tee: everyWord(
      /^(-a|\/dev\/(null|stdout|stderr))$/,
      "tee is not a known read-only command, except into /dev/null, /dev/stdout or /dev/stderr",
    ),
    jobs: known("-l -p"),
    wait: known(""),
    arch: only("", none("an operand is run")),
    zgrep: known("-i -n -c -l -h -o -v -w -a -e -m -E -F -A -B -C"),
    lsof: forbid({ refused: { "-D": WRITES }, valued: "cdipsu" }),
    top: known("-b -n -l -o -p -s -u -c -stats -pid"),
    mount: only("", none("an operand mounts something")),
    crontab: (args) => (args.length === 1 && args[0]?.value === "-l" ? null : "only crontab -l reads"),
    sysctl: everyWord(/^(-[an]|\w[\w.]*)$/, "it may change a setting"),
    "nvidia-smi": only("-L -q --query-gpu= --query-compute-apps= --format=", none("its subcommands change settings")),
    cloc: known("--by-file --quiet --json --csv --exclude-dir --include-lang --exclude-lang --vcs=git"),
  }),
]);

/** Why a command may change something or start another program, or null when it only reads. */
export function whyNotReadonly(
  [command, ...args]: readonly Arg[],
  maySet: Context["maySet"],
  depth = 0,
): string | null {
  if (!command) return null;
  if (command.value === null) return "the command name must be written out";
  if (depth > WRAPPERS_MAX) return "it is wrapped too deeply";
  // Anywhere else, a file named like a known program may be anything.
  const name = command.value
    .replace(/^\/(usr\/(local\/(go\/)?)?|opt\/homebrew\/)?s?bin\//, "")
    .replace(/^(python3|pip3)\.\d+$/, "$1");
  const check = CHECKS.get(name);
  if (asksAbout(name, args, check !== undefined)) return null;
  if (!check) return `${name} is not a known read-only command`;
  return check(args, { maySet, run: (argv) => whyNotReadonly(argv, maySet, depth + 1) });
}
