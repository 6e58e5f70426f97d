import { knownArg } from "../words.js";
import { type Check, forbid, known, only, RUNS, subcommands, WRITES, withOption } from "./options.js";

/** Programs that show what is in an archive or a structured file, and can also write one. */

const tarOptions = only(
  `-t -x -O -v -z -j -J -f= --list --extract --to-stdout --verbose --gzip --bzip2 --xz --zstd --wildcards --file= --exclude=`,
  ({ operands, has, values }) => {
    // BSD tar takes an option after the first member for another member, and GNU tar obeys it.
    if (operands.some(({ optionLike }) => optionLike)) return "its options must come before the members";
    // GNU tar takes HOST:FILE for an archive to fetch with a remote shell.
    if (values("-f", "--file").some((archive) => archive?.text.includes(":"))) return "its archive may be remote";
    const shows = has("-x", "--extract") ? has("-O", "--to-stdout") : has("-t", "--list");
    return shows ? null : "it writes files, unless -t or -xO is given";
  },
  { optionsFirst: true },
);

const compressor: Check = withOption(
  "-c -l -t --stdout --list --test",
  "it replaces its files",
  "-d -k -q -v -9 --decompress",
);

export const FORMATS: Record<string, Check> = {
  tar([first, ...rest], context) {
    // Its first word may be options with no dash. There, f takes the next word wherever it stands.
    const letters = /^[a-zA-Z]+$/.exec(first?.value ?? "")?.[0];
    const options = letters ? knownArg(`-${letters.replace(/f(.*)/, "$1f")}`) : first;
    return tarOptions(options ? [options, ...rest] : [], context);
  },
  unzip: (args, context) =>
    /^-q*[lptvZ][q1]*$/.test(args[0]?.value ?? "")
      ? known("-q")(args.slice(1), context)
      : "it writes files, unless -l or -p comes first",
  jar: ([mode, ...rest], context) =>
    /^-?(tv?f|tfv)$/.test(mode?.value ?? "") ? known("")(rest, context) : "only jar tf lists",
  gzip: compressor,
  gunzip: compressor,
  bzip2: compressor,
  xz: compressor,
  // Two programs have this name. Between them, these write.
  yq: forbid({
    refused: {
      "-i": WRITES,
      "--inplace": WRITES,
      "--in-place": WRITES,
      "-s": WRITES,
      "--split-exp": WRITES,
      "--split-exp-file": WRITES,
      "--security-enable-system-operator": RUNS,
    },
    valued: "Iop",
  }),
  xmllint: known("--noout --format --xpath --html --schema --valid --nonet"),
  plutil: withOption("-p -lint", "it may rewrite the file"),
  pdftotext: (args) =>
    args.at(-1)?.value === "-" &&
    args.length > 1 &&
    /\.pdf$/i.test(args.at(-2)?.value ?? "") &&
    args.slice(0, -2).every(({ value }) => /^(-(layout|raw|q|f|l)|\d+)$/.test(value ?? ""))
      ? null
      : "it writes a file, unless it is given a PDF and then -",
  iconv: only("-c -l -f= -t=", () => null),
  openssl: subcommands("openssl", {
    x509: known(
      "-in -inform -noout -text -subject -issuer -dates -enddate -startdate -fingerprint -serial -ext -sha256",
    ),
    version: known("-a"),
  }),
  bat: known("-n -p -P -A -l -r --plain --number --language --line-range --style --color --paging=never"),
};
