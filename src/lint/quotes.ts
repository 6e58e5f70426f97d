import type { Path } from "../procedure/document.js";
import type { Procedure } from "../procedure/model.js";
import type { Findings } from "./findings.js";

/** Holds a procedure's rules against the written procedure that they quote. */

/** A quote this short would be found in many sentences. */
const QUOTE_MIN = 12;
const HEADING_WORDS_MAX = 8;
const SMALL_WORDS = /^(a|an|and|at|by|for|from|in|of|on|or|the|to|with)$/;
/** A line with one of these is a rule, however it is set. */
const RULE_WORDS = /\b(must|never|always|shall|do not|don't)\b/i;

export function findMisquotes(findings: Findings, written: string): void {
  const text = plain(written);
  for (const { path, quotes, needed } of rulesOf(findings.procedure)) {
    if (needed && quotes.length === 0)
      findings.add("error", "unquoted-rule", path, {
        message: "this rule doesn't quote the sentence that it enforces",
        fix: 'add "quote:" with that sentence, or remove the rule',
      });
    for (const quote of quotes.filter(
      (words) => !text.includes(plain(words)) || plain(words).length < Math.min(QUOTE_MIN, text.length),
    ))
      findings.add("error", "misquote", [...path, "quote"], {
        message: `the written procedure has no sentence "${quote}"`,
        fix: "copy a whole sentence, word for word",
      });
  }
}

/** The sentences that no rule quotes. */
export function unenforced(procedures: readonly Procedure[], written: string): string[] {
  const quotes = procedures.flatMap(rulesOf).flatMap((rule) => rule.quotes.map(plain));
  return sentencesOf(written).filter((sentence) => {
    const own = plain(sentence);
    // Half a sentence may be all that a rule enforces, and the other half would be lost from view.
    const rest = quotes.reduce((left, quote) => (quote.includes(own) ? "" : left.replace(quote, "")), own);
    return rest.length > own.length / 3;
  });
}

/** A transition or a contract may quote for all its checks. */
function rulesOf({ syntax }: Procedure): Array<{ path: Path; quotes: string[]; needed: boolean }> {
  type Quoting = { quote?: string | string[] };
  const rule = (path: Path, { quote = [] }: Quoting, needed: boolean): ReturnType<typeof rulesOf>[number] => ({
    path,
    quotes: [quote].flat(),
    needed,
  });
  const within = (path: Path, owner: Quoting, checks: Quoting[] = []): ReturnType<typeof rulesOf> =>
    checks.map((check, i) => rule([...path, i], check, owner.quote === undefined));
  const contracts = Object.entries(syntax.tools ?? {}).flatMap(([tool, contract]) => [
    rule(["tools", tool], contract, contract.limits !== undefined),
    ...within(["tools", tool, "require"], contract, contract.require),
    ...within(["tools", tool, "expect"], contract, contract.expect),
  ]);
  const states = Object.entries(syntax.states).flatMap(([name, state]) => [
    rule(["states", name], state, false),
    ...(state.next ?? []).flatMap((transition, i) => {
      const path = ["states", name, "next", i];
      return [rule(path, transition, false), ...within([...path, "require"], transition, transition.require)];
    }),
  ]);
  return [...contracts, ...states];
}

/** Headings, code blocks and a SKILL.md's front matter are not sentences. */
function sentencesOf(written: string): string[] {
  const prose = written
    .replace(/^---\n.*?\n---\n/s, "")
    .replace(/^(```|~~~).*?^\1/gms, "")
    .replace(/^#+ .*$|^.+\n(={3,}|-{3,}) *$/gm, "")
    .split("\n")
    .map((line, i, lines) => (isHeading(lines, i) ? "" : line))
    .join("\n");
  const blocks = prose.split(/\n\s*\n|\n(?=\s*(?:[-*+•|]|\d+(?:\.\d+)*[.)]?)\s)/);
  const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });
  return blocks
    .map((block) => block.replace(/^\s*(?:[-*+•]|\d+(?:\.\d+)*[.)]?)\s+/, "").replace(/\s+/g, " "))
    .flatMap((block) => [...segmenter.segment(block)].map(({ segment }) => segment.trim()))
    .filter((sentence) => /\p{L}/u.test(sentence));
}

/** In plain text a heading is a short line with no full stop, in bold, in capitals, or numbered above a paragraph. */
function isHeading(lines: readonly string[], at: number): boolean {
  const line = lines[at]?.trim() ?? "";
  const [, number = "", title = ""] = /^[*_]*((?:step )?\d+(?:\.\d+)*[.):]?\s+)?(.*?):?[*_]*:?$/i.exec(line) ?? [];
  const words = title.split(/\s+/).filter((word) => /^\p{L}/u.test(word));
  if (
    words.length === 0 ||
    words.length > HEADING_WORDS_MAX ||
    /[.!?,;]$|: |^[-+•|]|^\* /.test(title) ||
    /^\* /.test(line)
  )
    return false;
  const [above, below] = [
    lines.slice(0, at).findLast((text) => text.trim()),
    lines.slice(at + 1).find((text) => text.trim()),
  ];
  if (below === undefined || RULE_WORDS.test(title)) return false;
  if (/^(\*\*|__).*\1:?$/.test(line)) return true;
  const titled = words.every((word) => /^\p{Lu}/u.test(word) || SMALL_WORDS.test(word)) && /^\p{Lu}/u.test(title);
  if (number === "") return titled && !lines[at - 1]?.trim() && !/^\s*\p{Ll}/u.test(below);
  // A step of a list has others of its rank right beside it.
  const rank = (text = ""): number | undefined => /^\s*(\d+(?:\.\d+)*)[.):]?\s/.exec(text)?.[1]?.split(".").length;
  const listed =
    rank(line) !== undefined && (rank(below) === rank(line) || (rank(above) === rank(line) && above === lines[at - 1]));
  return !listed && (titled || (words.length <= 3 && !/^\s*\p{Ll}/u.test(below)));
}

/** Case, line breaks, emphasis and the style of quotation marks don't make a misquote. */
function plain(text: string): string {
  return text
    .toLowerCase()
    .replace(/[*_`"'“”‘’]/g, "")
    .replace(/\s+/g, " ")
    .trim()
    .replace(/[.!:;]$/, "");
}
