import { own } from "../../../protocol/json.js";
import { type Check, forbid, known, list, only, RUNS, WRITES, withOption } from "./options.js";

const SWITCHES = /^(-\d+|-[pw]|--(oneline|stat|numstat|name-only|name-status|cached|staged|follow|short|porcelain))$/;
const reads: Check = forbid({ refused: { "--output": WRITES, "--ext-diff": RUNS }, switches: SWITCHES });

const LIST_FILTERS = "-l --list --contains --no-contains --merged --no-merged --points-at";
const LIST_FORMAT = "-i --ignore-case --sort= --format= --color --no-color --column --no-column";

/** `git branch` and `git tag` take operands as patterns when listing, and as names to create otherwise. */
function listing(noun: string, extra: string): Check {
  const filters = list(LIST_FILTERS);
  return only(`${LIST_FILTERS} ${LIST_FORMAT} ${extra}`, ({ operands, has }) =>
    operands.length === 0 || has(...filters) ? null : `a name without --list creates a ${noun}`,
  );
}

/** For a subcommand with verbs of its own. "" stands for none. */
function verbs(name: string, allowed: readonly string[]): Check {
  return (args, context) =>
    allowed.includes(args[0] ? (args[0].value ?? "?") : "")
      ? reads(args.slice(1), context)
      : `git ${name} only reads with ${allowed.filter(Boolean).join(" or ")}`;
}

const READERS = list(`
  status diff log show blame annotate shortlog whatchanged describe ls-files ls-tree cat-file rev-parse rev-list
  merge-base name-rev show-ref show-branch for-each-ref diff-tree diff-index diff-files range-diff cherry check-ignore
  check-attr count-objects version var verify-commit verify-tag check-ref-format
`);

const SUBCOMMANDS: Record<string, Check> = {
  ...Object.fromEntries(READERS.map((name) => [name, reads])),
  grep: forbid({ refused: { "-O": "runs a pager", "--open-files-in-pager": "runs a pager" }, valued: "efABCm" }),
  branch: listing("branch", "-a -r -v --abbrev --no-abbrev --all --remotes --verbose --show-current"),
  tag: listing("tag", "-n"),
  stash: verbs("stash", ["list", "show"]),
  worktree: verbs("worktree", ["list"]),
  submodule: verbs("submodule", ["", "status", "summary"]),
  notes: verbs("notes", ["", "list", "show"]),
  lfs: verbs("lfs", ["ls-files", "status", "env", "version"]),
  bisect: verbs("bisect", ["log"]),
  "sparse-checkout": verbs("sparse-checkout", ["list"]),
  "ls-remote": known("-h -t -q --heads --branches --tags --refs --symref --exit-code --get-url --sort"),
  fsck: known("--full --no-reflogs --unreachable --dangling --no-dangling --no-progress --connectivity-only"),
  "hash-object": known("--stdin -t"),
  apply: withOption("--check --stat --numstat --summary", "it changes files", "-R --reverse -v --verbose --cached"),
  clean: withOption("-n --dry-run", "it removes files", "-d -x -X -f"),
  reflog: (args, context) =>
    args[0]?.value === "show" ||
    args.every(({ value }) => value !== null && !/^(expire|delete|drop|write)$/.test(value))
      ? reads(args, context)
      : "git reflog only reads with show",
  remote: only("-v --verbose -n --push --all", ({ operands: [verb] }) =>
    !verb || /^(get-url|show)$/.test(verb.value ?? "") ? null : "git remote only reads with -v, show or get-url",
  ),
  "symbolic-ref": only("-q --quiet --short", ({ operands }) =>
    operands.length === 1 && operands[0]?.single ? null : "a second operand changes the reference",
  ),
  config: only(
    `-l --list --get --get-all --get-regexp --global --local --system --worktree --show-origin --show-scope --name-only
    --bool --int --type= -f= --file=`,
    ({ operands, has }) => {
      const first = operands[0]?.value ?? "";
      const asks = has("-l", "--list", "--get", "--get-all", "--get-regexp") || /^(get|list)$/.test(first);
      return asks || (operands.length === 1 && first.includes(".")) ? null : "it changes the configuration";
    },
    // git config takes everything after the key as a value, even `--get`.
    { optionsFirst: true },
  ),
};

const DISPLAY_SETTING =
  /^(color\.[a-z]+=\w+|core\.(quotepath=\w+|pager=(cat)?)|(diff\.(renames|noprefix)|log\.date)=\w+)$/i;

export const git: Check = only(
  "-C= -c= -P --no-pager --no-optional-locks --literal-pathspecs --git-dir= --work-tree=",
  ({ operands: [name, ...args], values }, context) => {
    if (values("-c").some((setting) => !DISPLAY_SETTING.test(setting?.value ?? "")))
      return "-c can make git run any program";
    if (!name) return null;
    const check = own(SUBCOMMANDS, name.value ?? "");
    return check ? check(args, context) : `git ${name.text} is not known to be read-only`;
  },
  { optionsFirst: true },
);
