import { wrapAnsi } from "fast-wrap-ansi";
import type { Status } from "../../protocol/operator.js";
import { secondsLeft } from "../../protocol/pace.js";
import { costOf, countsOf, type Standing, summary } from "./status.js";
import { span } from "./text.js";

/** What `pawl status --watch` shows. */

const BAR = 30;

export function headline(status: Status): string {
  return [`${status.status}: ${countsOf(status)}`, ...outlook(status)].join(" · ");
}

export function frame(status: Standing): string {
  const { done, failed, skipped, total } = status.counts;
  const share = (done + failed + skipped) / Math.max(1, total);
  const bar = "█".repeat(Math.floor(share * BAR)).padEnd(BAR, "░");
  return `${[`${bar} ${Math.floor(share * 100)}%`, ...outlook(status)].join(" · ")}\n\n${summary(status)}`;
}

function outlook(status: Status): string[] {
  const left = secondsLeft(status, status.upTo ?? null);
  return [...(left === null ? [] : [`${span(left)} left`]), ...(status.spent.tokens > 0 ? [costOf(status.spent)] : [])];
}

/** The terminal's other screen, so that what was there comes back afterwards. */
export class Screen {
  constructor(private readonly terminal: NodeJS.WriteStream) {
    terminal.write("\x1b[?1049h\x1b[?25l");
  }

  draw(text: string): void {
    const [columns, rows] = [this.terminal.columns || 80, this.terminal.rows || 24];
    const lines = wrapAnsi(text, Math.max(1, columns - 1), { hard: true, wordWrap: false, trim: false }).split("\n");
    const shown = [...lines.slice(0, Math.max(1, rows - 2)), "", "Ctrl-C stops watching. The run goes on."];
    this.terminal.write(`\x1b[H${shown.join("\x1b[K\n")}\x1b[J`);
  }

  close(): void {
    this.terminal.write("\x1b[?25h\x1b[?1049l");
  }
}
