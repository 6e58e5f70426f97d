import { RE2JS } from "re2js";

/** A tool as procedures name it: `server.tool`, a bare `tool`, or a glob of either. */
export interface ToolPattern {
  text: string;
  matches(tool: string): boolean;
}

const NAMES_KEPT = 200;

export function bareName(tool: string): string {
  return tool.slice(tool.indexOf(".") + 1);
}

export function toolPattern(text: string): ToolPattern {
  const test = /[*?]/.test(text) ? globTest(text) : (name: string): boolean => name === text;
  const qualified = text.includes(".");
  return { text, matches: (tool) => test(bareName(tool)) || (qualified && test(tool)) };
}

function globTest(glob: string): (name: string) => boolean {
  const wildcards: Record<string, string> = { "*": ".*", "?": "." };
  const pattern = RE2JS.compile([...glob].map((char) => wildcards[char] ?? RE2JS.quote(char)).join(""), RE2JS.DOTALL);
  const known = new Map<string, boolean>();
  return (name) => {
    if (known.size > NAMES_KEPT) known.clear();
    const matches = known.get(name) ?? pattern.matches(name);
    known.set(name, matches);
    return matches;
  };
}
