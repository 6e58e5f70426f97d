import { LRUCache } from "lru-cache";
import { RE2JS } from "re2js";

/** A tool as procedures name it: `server.tool`, a bare `tool`, or a glob of either, with `*`, `?` and `{a,b}`. */
export interface ToolPattern {
  text: string;
  matches(tool: string): boolean;
}

const NAMES_KEPT = 200;
const ALTERNATIVES_MAX = 256;

export function bareName(tool: string): string {
  return tool.slice(tool.indexOf(".") + 1);
}

/** The patterns with no braces that `text` stands for. Braces that don't pair, or give too many, are left as they are. */
export function alternatives(text: string): string[] {
  let texts = [text];
  for (;;) {
    const next = texts.flatMap((one) => {
      const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(one) ?? [];
      return choices?.split(",").map((choice) => `${before}${choice.trim()}${after}`) ?? one;
    });
    if (next.every((one, i) => one === texts[i])) return texts;
    texts = [...new Set(next)];
    if (texts.length > ALTERNATIVES_MAX) return [text];
  }
}

export function toolPattern(text: string): ToolPattern {
  const choices = alternatives(text);
  if (choices[0] === text) return plainPattern(text);
  const patterns = choices.map(plainPattern);
  return { text, matches: (tool) => patterns.some(({ matches }) => matches(tool)) };
}

function plainPattern(text: string): ToolPattern {
  const test = /[*?]/.test(text) ? globTest(text) : (name: string): boolean => name === text;
  const qualified = text.includes(".");
  return { text, matches: (tool) => test(bareName(tool)) || (qualified && test(tool)) };
}

function globTest(glob: string): (name: string) => boolean {
  const wildcards: Record<string, string> = { "*": ".*", "?": "." };
  const pattern = RE2JS.compile([...glob].map((char) => wildcards[char] ?? RE2JS.quote(char)).join(""), RE2JS.DOTALL);
  const known = new LRUCache<string, boolean>({ max: NAMES_KEPT, memoMethod: (name) => pattern.matches(name) });
  return (name) => known.memo(name);
}
