import { isFollowed, type RunState, statusOf } from "../engine/run/state.js";
import type { InboxEntry, RunListing } from "../protocol/operator.js";
import { secondsLeft } from "../protocol/pace.js";
import type { Overview, RunSummary, RunTotals } from "../protocol/page.js";
import { procedureName } from "../runtime/done-before.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { inboxEntry } from "../runtime/waits.js";
import { latestRuns } from "../store/browse.js";
import { allRuns, waitingRuns } from "../store/runs.js";
import type { RunRecord } from "../store/store.js";
import { runTotals } from "../store/totals.js";
import { sleepOf, statusView } from "./run.js";
import { newRunTotals } from "./sum-events.js";

/** An agent may wait this long for its provider in silence. */
const STALLED_MS = 10 * 60_000;

/** Every run of the store, latest first. */
export function listRuns(sessions: Sessions): RunListing[] {
  const { store } = sessions;
  return allRuns(store).map(({ id, number, workspace }) => {
    const { state } = standingOf(sessions, id, number);
    return {
      run: id,
      procedure: procedureName((store.run(id) as RunRecord).definition.source),
      status: statusOf(state),
      counts: state.counts,
      ...(isFollowed(state) && { following: true }),
      revision: state.revision ?? 1,
      workspace,
      opened: runTotals(store, number)?.opened ?? 0,
    };
  });
}

/** The latest runs, for the page. */
export function runSummaries(sessions: Sessions, limit: number): RunSummary[] {
  return latestRuns(sessions.store, limit).map(({ id, number, workspace }) => {
    const { state, session } = standingOf(sessions, id, number);
    return summaryOf(id, workspace, state, runTotals(sessions.store, number) ?? newRunTotals(), session);
  });
}

/** What waits for a person: in one run or in all, and for one key or for all. */
export function inbox(sessions: Sessions, run?: string, key?: string): InboxEntry[] {
  return (run === undefined ? waitingRuns(sessions.store, key) : [run]).flatMap((id) => {
    const { record, repository } = sessions.named(id);
    const keys = key === undefined ? repository.keys(["waiting", "paused"]) : [key];
    return keys.flatMap((one) => inboxEntry(record, repository.secrets, repository.item(one)) ?? []);
  });
}

export function overviewOf(session: Session, totals: RunTotals): Overview {
  const { record, repository, files } = session;
  return {
    ...summaryOf(record.id, record.definition.workspace, repository.run, totals, session),
    ...statusView(session),
    totals,
    tasks: repository.run.tasks,
    mergeQueue: files.queued.map((key) => ({ key, passed: repository.item(key).files.merging })),
  };
}

function summaryOf(run: string, workspace: string, state: RunState, totals: RunTotals, session?: Session): RunSummary {
  const status = { status: statusOf(state), counts: state.counts, spent: state.spent };
  const sleep = session && sleepOf(session);
  const expected = status.status === "running" && !sleep && !session?.files.merges.busy;
  return {
    run,
    ...status,
    ...(isFollowed(state) && { following: true }),
    ...(sleep && { sleep }),
    workspace: state.workspace ?? workspace,
    opened: totals.opened,
    lastAt: totals.lastAt,
    stallsAt: expected ? totals.lastAt + STALLED_MS : null,
    asking: state.queues.waiting + state.queues.paused,
    secondsLeft: secondsLeft({ ...status, tasks: state.tasks }, state.dispatch.upTo),
  };
}

/** Opening a run notices that its runner has died, so one that seems driven is opened. */
function standingOf(sessions: Sessions, id: string, number: number): { state: RunState; session?: Session } {
  const stored = sessions.store.runState(number);
  const driven = isFollowed(stored) || (statusOf(stored) === "running" && stored.dispatch.runner);
  const session = driven ? sessions.named(id) : sessions.all().find(({ record }) => record.id === id);
  return { state: session?.repository.run ?? stored, session };
}
