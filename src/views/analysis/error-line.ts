import { stripVTControlCharacters } from "node:util";

/** Picks the line of a command's output that says what went wrong. */

/** The likeliest first. Of each, the first line that fits is taken, since later errors often follow from it. */
const SIGNS = [
  // An exception, as JavaScript, Python, Java and Ruby print one, and pytest's account of a bare assert.
  /(^|[\s.(])(\w*(Error|Exception)( \[\w+\])?:\s+\S|\w+Error\)$)|^E {2,}\S/,
  // Compilers and linters.
  /\berror( \w*\d+|\[\w+\])?:\s+\S|^\d+:\d+\s+error\s|^(vet: )?\S+\.\w+:\d+(:\d+)?:\s+(?!warning|note|in )\S/i,
  /^[A-Z]{1,5}\d{3,4} \S/,
  /^(panic|fatal):|panicked at|^expect\(|command not found|no such file|permission denied/i,
  /\b(error|fail(ed|ure)?|not ok)\b|[✖✗×]/i,
];
/** What a package manager or a runner adds to any failure, tests that passed, stack frames, and quoted source. */
const NOISE =
  /^([✓✔√]|ok \d|(--- )?PASS\b|# Subtest:|npm (ERR!|error)|ELIFECYCLE|error Command failed|make(\[\d+\])?: |at |File "|(throw|raise|except|catch)\b|>? ?\d+ ?\||[^\p{L}\p{N}]*$)|\b0 (errors|fail)/u;
const LINE_MAX = 300;
const [BEFORE, AFTER] = [3, 8];

export function errorIn(output: string): { line: string; around: string } | undefined {
  const raw = stripVTControlCharacters(output)
    .split(/\r?\n|\r/)
    .map((line) => line.slice(0, LINE_MAX).trimEnd());
  const lines = raw.map((line) => (NOISE.test(line.trim()) ? "" : line.trim()));
  const sign = SIGNS.find((one) => lines.some((line) => one.test(line)));
  const at = sign ? lines.findIndex((line) => sign.test(line)) : lines.findLastIndex(Boolean);
  // TAP gives an error as a YAML block, or in quotes.
  const line = lines[at]?.endsWith("|-") ? lines[at + 1] : lines[at]?.replace(/^error: (["'`])(.+)\1$/, "$2");
  if (!line) return undefined;
  const around = raw.slice(Math.max(0, at - BEFORE), at + AFTER);
  return { line, around: around.join("\n").trimEnd() };
}
