import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.js";
import type { Ticket } from "../../protocol/scheduler.js";
import { VERSION } from "../../protocol/version.js";
import { Link } from "./link.js";
import { type Machine, Withdrawn, WorkerRun } from "./worker-run.js";

const HELLO_MS = 10_000;
/** A worker that can't take a ticket keeps its slot for this long, or it would draw every ticket away from those that can. */
const PAUSE_MS = 500;
const IDLE_MS = 300_000;
/** Time for the results of calls that were under way to reach the coordinator, when the worker is stopped. */
const DRAIN_MS = 10_000;

/** A coordinator that has been heard of, and what this worker keeps for each of its terms, the latest last. */
interface Posting {
  link: Link;
  workerRuns: WorkerRun[];
  tickets: number;
  usedAt: number;
  /** The last problem that the user was told of. */
  complaint?: string;
}

/** Turns tickets into attempts, for any number of runs. */
export class Worker {
  private readonly postings = new Map<string, Posting>();
  private readonly timer = setInterval(() => void this.tidy(), IDLE_MS / 10).unref();

  constructor(
    private readonly machine: Machine,
    private readonly token: string,
  ) {}

  readonly attempt = async (ticket: Ticket, signal: AbortSignal): Promise<void> => {
    const key = JSON.stringify([ticket.run, ticket.coordinator]);
    const posting = this.postings.get(key) ?? {
      link: new Link(ticket, this.token),
      workerRuns: [],
      tickets: 0,
      usedAt: 0,
    };
    this.postings.set(key, posting);
    posting.tickets++;
    try {
      await (await this.workerRunFor(posting, ticket)).attempt(signal);
      posting.complaint = undefined;
    } catch (error) {
      const complaint = `Can't work on run ${ticket.run}: ${messageOf(error)}`;
      if (!(error instanceof Withdrawn) && !signal.aborted && complaint !== posting.complaint)
        this.machine.say(complaint);
      posting.complaint = complaint;
      await sleep(PAUSE_MS, undefined, { signal }).catch(() => {});
      throw error;
    } finally {
      posting.tickets--;
      posting.usedAt = performance.now();
    }
  };

  async close(): Promise<void> {
    clearInterval(this.timer);
    const workerRuns = [...this.postings.values()].flatMap((posting) => posting.workerRuns);
    const until = performance.now() + DRAIN_MS;
    while (workerRuns.some(({ busy }) => busy) && performance.now() < until) await sleep(100);
    await Promise.all(workerRuns.map((workerRun) => workerRun.close()));
  }

  private async workerRunFor({ link, workerRuns }: Posting, { run }: Ticket): Promise<WorkerRun> {
    const known = workerRuns.at(-1);
    const hello = { version: VERSION, term: known?.term };
    const { term, workerConfig } = await link.call("hello", hello, AbortSignal.timeout(HELLO_MS));
    const found = workerRuns.find((workerRun) => workerRun.term === term);
    if (found) return found;
    if (!workerConfig) throw new Error("its term ended as this worker joined");
    const root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-worker-")));
    const workerRun = new WorkerRun(this.machine, link, run, term, workerConfig, root);
    workerRuns.push(workerRun);
    return workerRun;
  }

  /** Ends the tool servers, and removes the files, of terms that are over and of runs that have gone quiet. */
  private async tidy(): Promise<void> {
    for (const [key, posting] of this.postings) {
      const { workerRuns, tickets, usedAt, link } = posting;
      const quiet = tickets === 0 && performance.now() - usedAt > IDLE_MS;
      const over = workerRuns.filter((workerRun) => !workerRun.busy && (quiet || workerRun !== workerRuns.at(-1)));
      for (const workerRun of over) workerRuns.splice(workerRuns.indexOf(workerRun), 1);
      if (quiet && workerRuns.length === 0) {
        this.postings.delete(key);
        link.close();
      }
      await Promise.allSettled(over.map((workerRun) => workerRun.close()));
    }
  }
}
