import { any, type Check, known, REWRITES, subcommands, withOption } from "./options.js";

/** Linters that neither run the project's code nor leave a cache in it. That rules out ESLint, Ruff and mypy. */

export const LINTERS: Record<string, Check> = {
  shellcheck: any,
  pyflakes: any,
  yamllint: known("-d -c -f -s --strict --format --no-warnings"),
  hadolint: known("-f --format --ignore --no-color"),
  actionlint: known("-color -no-color -oneline -verbose"),
  gofmt: known("-l -d -s -e"),
  shfmt: known("-l -d -s -i -ci -bn"),
  rustfmt: withOption("--check", REWRITES, "--edition"),
  black: withOption("--check --diff", REWRITES, "-q --quiet"),
  dart: subcommands("dart", { analyze: known("--fatal-infos --fatal-warnings --no-fatal-warnings --format") }),
  "ast-grep": subcommands("ast-grep", { run: known("-p --pattern -l --lang --json -A -B -C --globs") }),
};
