// Any program can give meaning to any environment variable, so these are lists of what is safe.
const HARMLESS = new RegExp(
  `^(${[
    "CI|TZ|TERM|COLUMNS|LINES|LANG|LANGUAGE|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|CLICOLOR|CLICOLOR_FORCE|DEBUG|VERBOSE",
    "NODE_ENV|NODE_NO_WARNINGS|RUST_BACKTRACE|RUST_LOG|CARGO_TERM_COLOR",
    "PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED|PYTHONUTF8",
  ].join("|")})$`,
);
const SCRATCH = /^(_|[a-z][a-z\d_]*|[A-Z]|FILES?|DIR|ROOT|SRC|OUT|NAME|PATTERN|COUNT|TOTAL)$/;
// zsh ties several lower-case names to PATH and its like; npm and HTTP clients read the others.
const RESERVED = /^(\w*path|npm_\w*|\w+_proxy|commands|functions|\w*aliases|options|argv|histchars|auto_resume)$/;

/** Whether a variable may be put in a command's environment. */
export function mayExport(name: string): boolean {
  return HARMLESS.test(name);
}

/** Whether the shell itself may set a variable. Setting one that is already exported changes later commands too. */
export function maySet(name: string): boolean {
  return mayExport(name) || (SCRATCH.test(name) && !RESERVED.test(name));
}

export function unsafeVariable(name: string): string {
  return `setting ${name} could change what runs`;
}
