import type { Piece } from "../template.js";
import type { Arg } from "./words.js";

/**
 * A pattern in pieces. `literal` pieces are item values put in by a template: they never act as wildcards, quotes or
 * word breaks.
 */
export type ShellPattern = readonly Piece[];

const STAR = Symbol("*");

export interface PatternWord {
  characters: Array<string | typeof STAR>;
  /** A lone `*`, which stands for any run of words. */
  anyWords: boolean;
  /** The variable that it sets, when it is a leading NAME=value. */
  assigns: string | null;
}

/** For load-time diagnostics: why this pattern can never match, or null. */
export function patternProblem(pattern: ShellPattern): string | null {
  const words = readPattern(pattern);
  return typeof words === "string" ? words : null;
}

/** The words of a pattern, or why it can never match. */
export function readPattern(pattern: ShellPattern): PatternWord[] | string {
  const input = pattern.flatMap(({ text, literal }) => (literal ? [{ text, literal }] : characters(text)));
  const words: PatternWord[] = [];
  let word: PatternWord["characters"] | null = null;
  // The word as the author wrote it, with a quote standing in for each item value.
  let written = "";
  let quote: string | null = null;
  let escaped = false;
  const add = (...added: PatternWord["characters"]): void => {
    word ??= [];
    word.push(...added);
  };
  const endWord = (): void => {
    const leading = words.every(({ assigns }) => assigns !== null);
    const assigns = leading ? (/^([A-Za-z_]\w*)=/.exec(written)?.[1] ?? null) : null;
    if (word) words.push({ characters: word, anyWords: written === "*", assigns });
    word = null;
    written = "";
  };

  for (const [index, { text, literal }] of input.entries()) {
    if (!literal && !escaped && !quote && /\s/.test(text)) {
      endWord();
      continue;
    }
    const next = input[index + 1]?.literal === false ? (input[index + 1]?.text ?? "") : "";
    written += literal ? "'" : text;
    if (literal || escaped) {
      add();
      for (const character of text) add(character);
      escaped = false;
    } else if (text === quote) quote = null;
    else if (quote === "'") add(text);
    else if (text === "\\" && (!quote || /["\\$`]/.test(next))) escaped = true;
    else if (text === "`" || (text === "$" && /[\w{(]/.test(next))) {
      return "it holds an expansion, whose value is unknown before running; put a lone * there";
    } else if (quote) add(text);
    else if (text === "'" || text === '"') {
      quote = text;
      add();
    } else if (/[<>]/.test(text)) return `it holds the redirect "${text}"; allow the file with an edit entry instead`;
    else if (/[|&;()]/.test(text)) return `it holds "${text}"; give each command a pattern of its own`;
    else add(text === "*" ? STAR : text);
  }
  if (quote) return `its ${quote} quote is never closed`;
  if (escaped) return "it ends with a backslash";
  endWord();
  return words.length > 0 ? words : "it is empty";
}

export function matchesWords(words: readonly PatternWord[], args: readonly Arg[]): boolean {
  return matchesRun(words, args, (word) => word.anyWords, matchesWord);
}

export function matchesWord(word: PatternWord, { value }: Arg): boolean {
  return value !== null && matchesRun(word.characters, [...value], (character) => character === STAR, Object.is);
}

function characters(text: string): ShellPattern {
  return [...text].map((character) => ({ text: character, literal: false }));
}

/** Wildcard matching that only ever returns to the latest star, so that no input takes exponential time. */
function matchesRun<P, T>(
  pattern: readonly P[],
  items: readonly T[],
  isStar: (element: P) => boolean,
  fits: (element: P, item: T) => boolean,
): boolean {
  let at = 0;
  let star: { at: number; index: number } | null = null;
  for (let index = 0; index < items.length; ) {
    const element = pattern[at];
    if (element !== undefined && isStar(element)) {
      star = { at: ++at, index };
    } else if (element !== undefined && fits(element, items[index] as T)) {
      at++;
      index++;
    } else if (star) {
      at = star.at;
      index = ++star.index;
    } else {
      return false;
    }
  }
  return pattern.slice(at).every(isStar);
}
