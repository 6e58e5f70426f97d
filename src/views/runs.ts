import { isFollowed, statusOf } from "../engine/run/state.js";
import type { RunListing } from "../protocol/operator.js";
import { procedureName } from "../runtime/done-before.js";
import type { Sessions } from "../runtime/sessions.js";
import { allRuns } from "../store/runs.js";
import type { RunRecord } from "../store/store.js";
import { runTotals } from "../store/totals.js";

/** Every run of the store, latest first. */
export function listRuns(sessions: Sessions): RunListing[] {
  const { store } = sessions;
  return allRuns(store).map(({ id, number, workspace }) => {
    const stored = store.runState(number);
    // Opening a run notices that its runner has died.
    const driven = isFollowed(stored) || (statusOf(stored) === "running" && stored.dispatch.runner);
    const state = driven ? sessions.named(id).repository.run : stored;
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
