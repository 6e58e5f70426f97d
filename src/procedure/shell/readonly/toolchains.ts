import { type Check, known, none, oneInput, only, REWRITES, subcommands, withOption } from "./options.js";
import { whyPythonActs } from "./python.js";

/** Languages' own tools and package managers. Whatever builds, installs or runs the project's code is left out. */

const npmQuery =
  known(`-g --global -a --all -l --long -p --parseable --json --depth --omit --include --prod --production
  --dev -D -P -r --recursive -w --workspace --workspaces --filter -F --pattern --registry --prefix --location --silent -s`);
const npmAudit = only(
  "--json --production --prod --omit= --audit-level=",
  none("an operand such as fix changes things"),
);

const pipQuery =
  known(`-v --verbose -f --files -o --outdated -e --editable -l --local --user --all --format --not-required
  --exclude-editable --pre --system --depth --disable-pip-version-check`);
const pip = subcommands("pip", {
  "list|show|freeze|check|help": pipQuery,
  "index versions": pipQuery,
  "config list|get": pipQuery,
  "cache dir|info|list": pipQuery,
});

const jsonTool = only("--sort-keys --compact --no-ensure-ascii --json-lines --tab --indent=", oneInput);

function python(name: string): Check {
  const modules = new Map([
    ["pip", pip],
    ["json.tool", jsonTool],
  ]);
  return ([option, module, ...args], context) => {
    if (option?.value === "-c") {
      const script = module?.value ?? module?.sample;
      return script === undefined ? "its Python must be written out" : whyPythonActs(script);
    }
    const check = option?.value === "-m" ? modules.get(module?.value ?? "") : undefined;
    return check
      ? check(args, context)
      : `${name} is not a known read-only command, except with -c, -m pip or -m json.tool`;
  };
}

const goQuery = known("-m -f -json -e -u -deps -test -find -versions -retracted -tags -v -mod=readonly -mod=vendor");
const CARGO_QUERY = `-p --package -i --invert -e --edges -d --duplicates --depth --prefix -f --format --no-dedupe --workspace
  -F --features --all-features --no-default-features --target --manifest-path --format-version --offline -q --quiet`;
const LOCKED = "it may rewrite the lock file";

/** Parses its operands and runs nothing. */
function syntaxCheck(name: string, option: string): Check {
  return ([first, ...files], context) =>
    // A shell takes +n to undo -n.
    first?.value?.match(`^(${option})$`) && !files.some(({ head }) => head.startsWith("+"))
      ? known("")(files, context)
      : `${name} is not a known read-only command, except with ${option.split("|")[0]}`;
}

/** Shows what is in compiled code. It would take more options, such as a plugin to load, from @FILE. */
function inspector(options: string): Check {
  const check = known(options);
  return (args, context) =>
    args.some(({ head }) => head.startsWith("@")) ? "@FILE holds options that can't be seen" : check(args, context);
}

export const TOOLCHAINS: Record<string, Check> = {
  npm: subcommands(
    "npm",
    {
      "ls|list|ll|view|info|show|v|outdated|explain|why|query|search|root|prefix|whoami|ping": npmQuery,
      "config get|list|ls": npmQuery,
      "pkg get": npmQuery,
      "dist-tag|owner ls": npmQuery,
      audit: npmAudit,
      "run|run-script": only("--json", none("it runs a script")),
    },
    "-g --prefix= -w= --workspace=",
  ),
  pnpm: subcommands(
    "pnpm",
    {
      "ls|list|ll|why|view|info|outdated|root|bin": npmQuery,
      "config get|list": npmQuery,
      "store path": npmQuery,
      audit: npmAudit,
    },
    "-r -w -C= --dir= -F= --filter=",
  ),
  yarn: subcommands("yarn", {
    "list|info|why|outdated": npmQuery,
    "workspaces list|info": npmQuery,
    "config get": npmQuery,
    "npm info": npmQuery,
  }),
  bun: subcommands("bun", { "pm ls|view|bin": npmQuery, "outdated|why|info": npmQuery }),
  node: syntaxCheck("node", "--check|-c"),
  python: python("python"),
  python3: python("python3"),
  pip,
  pip3: pip,
  uv: subcommands("uv", {
    "pip list|show|freeze|tree|check": pipQuery,
    "python list|find|dir": known("--only-installed --all-versions"),
    "tool list|dir": known("--show-paths"),
    tree: withOption("--frozen --locked", LOCKED, "--depth -d --package --invert --outdated"),
  }),
  poetry: subcommands("poetry", {
    show: known("-t --tree -o --outdated -l --latest"),
    "env info|list": known("-p --path"),
  }),
  conda: subcommands("conda", { "list|info": known("-n --name -e --envs --json"), "env list": known("--json") }),
  pipx: subcommands("pipx", { list: known("--short --json") }),
  pyenv: subcommands("pyenv", { "versions|version|which|root": known("--bare") }),
  mise: subcommands("mise", {
    "ls|list|ls-remote|current|latest|where|which|outdated|registry": known("-c -g -i -J --current --global --json"),
    "settings|config|tasks|plugins ls|get": known("-J --json --all"),
  }),
  go: subcommands("go", {
    "list|vet": goQuery,
    "mod graph|why|verify": known("-m"),
    doc: known("-all -c -cmd -short -src -u"),
    env: known("-json -changed"),
    "version|help": known("-m -v"),
  }),
  cargo: subcommands("cargo", {
    "tree|pkgid": withOption("--locked --frozen", LOCKED, CARGO_QUERY),
    metadata: withOption("--locked --frozen --no-deps", LOCKED, CARGO_QUERY),
    "search|locate-project|version|help": known("--limit --workspace --message-format"),
    fmt: withOption("--check", REWRITES, "--all -p --package --manifest-path --"),
  }),
  rustup: subcommands("rustup", {
    "toolchain|target|component list": known("--installed -v"),
    "show|which": known("-v"),
  }),
  gem: subcommands("gem", {
    "list|info|which|contents|search|env|environment|dependency": known("-a -d -e -i -l -r -v --local --remote"),
  }),
  ruby: syntaxCheck("ruby", "-c|-wc|-cw"),
  php: syntaxCheck("php", "-l"),
  bash: syntaxCheck("bash", "-n"),
  sh: syntaxCheck("sh", "-n"),
  javap: inspector("-p -c -v -s -l -cp -classpath -private -public -protected -constants -verbose"),
  nm: inspector("-a -g -u -C -D -n -S -A -U --defined-only --undefined-only --demangle --dynamic"),
  objdump: inspector(
    "-d -D -h -p -r -s -t -T -x -f -C -S -j -M --disassemble --demangle --no-show-raw-insn --start-address --stop-address",
  ),
  "pkg-config": known("--cflags --libs --modversion --exists --list-all --variable --static"),
  brew: subcommands("brew", {
    "list|ls|info|search|deps|leaves|config": known("-1 --versions --formula --cask --json --tree --installed"),
    "services list|info": known("--json"),
  }),
  apt: subcommands("apt", { "list|show|search|policy": known("-a --installed --upgradable") }),
  "apt-cache": subcommands("apt-cache", { "show|search|policy|depends|rdepends|madison": known("-n --names-only") }),
  dpkg: withOption("-l -L -s -S --list --listfiles --status --search --print-architecture", "it changes packages"),
};
