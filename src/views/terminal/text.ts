import { shellWord } from "../../protocol/shell-word.js";

/** Text for a terminal. */

/** One line, with no control characters: item keys, results and questions come from outside. */
export function oneLine(text: string, max = Infinity): string {
  const line = text.replace(/[\p{Cc}\s]+/gu, " ").trim();
  return line.length > max ? `${line.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

export function span(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  return whole < 3600
    ? `${Math.floor(whole / 60)}m ${whole % 60}s`
    : `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

/** A word as it must be typed in a shell. */
export function typed(word: string): string {
  return shellWord(oneLine(word), /^[\w./:@=+-]+$/);
}

/** In UTC. */
export function moment(at: number): string {
  return new Date(at).toISOString().slice(0, 19).replace("T", " ");
}

/** An indented line for each fact that has a value. */
export function facts(all: ReadonlyArray<[name: string, value: string | false | null | undefined]>): string[] {
  return all.flatMap(([name, value]) => (value ? `  ${name}: ${oneLine(value)}` : []));
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
