import { SingleBar } from "cli-progress";
import type { RunProgress } from "../../protocol/operator.js";
import { costOf, countsOf } from "./status.js";
import { oneLine, span } from "./text.js";

/** Between lines, where the output is a file or a pipe. */
const LINE_EVERY_MS = 5000;

/** A bar in a terminal, and now and then a line anywhere else. */
export class Progress {
  private bar?: SingleBar;
  private first?: { ended: number; at: number };
  private printed = { text: "", at: -Infinity };
  private hidden = false;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  update(status: RunProgress): void {
    const { counts, spent, tasks, upTo = Infinity } = status;
    const now = performance.now();
    const ended = counts.done + counts.failed + counts.skipped + counts.waiting + tasks.ended;
    const total = Math.min(counts.total, upTo) + tasks.total;
    const tally =
      tasks.total > 0 ? `${countsOf(status)}, ${tasks.ended} of ${tasks.total} tasks ended` : countsOf(status);
    this.first ??= { ended, at: now };
    const pace = ended > this.first.ended ? (now - this.first.at) / 1000 / (ended - this.first.ended) : undefined;
    const text = [
      tally,
      pace === undefined ? "time left unknown" : `${span(pace * Math.max(0, total - ended))} left`,
      costOf(spent),
    ].join(" · ");
    if (this.hidden) return;
    if (this.stream.isTTY) {
      if (!this.bar) {
        this.bar = new SingleBar({
          stream: this.stream,
          format: "{bar} {text}",
          barsize: 20,
          clearOnComplete: true,
          linewrap: true,
          barCompleteChar: "█",
          barIncompleteChar: "░",
        });
        this.bar.start(total, ended, { text });
      }
      this.bar.setTotal(total);
      this.bar.update(ended, { text });
    } else if (pace !== undefined && tally !== this.printed.text && now - this.printed.at > LINE_EVERY_MS) {
      this.stream.write(`${text}\n`);
      this.printed = { text: tally, at: now };
    }
  }

  /** Prints a line above the bar, which the next update draws again. */
  say(text: string): void {
    this.bar?.stop();
    this.bar = undefined;
    if (!this.hidden) this.stream.write(`${oneLine(text)}\n`);
  }

  /** Clears the bar, and keeps it off the screen until `show`. */
  hide(): void {
    this.hidden = true;
    this.bar?.stop();
    this.bar = undefined;
  }

  show(): void {
    this.hidden = false;
  }
}
