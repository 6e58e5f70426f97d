import { existsSync } from "node:fs";
import { join } from "node:path";
import { obstacleToErasing } from "../engine/item/person-acts.js";
import { isFollowed, unfinished } from "../engine/run/state.js";
import { InputError } from "../protocol/errors.js";
import { homeFiles } from "../protocol/home.js";
import type { OperatorReply, OperatorRequest } from "../protocol/operator.js";
import { snapshotsByItem } from "../store/activity.js";
import { eraseItems, noteUnerased, removeRuns, scrub, unerased } from "../store/erase.js";
import { allRuns, childKeys, endedBefore, lastEventTimes, reusers } from "../store/runs.js";
import { storeEvents } from "../store/store-log.js";
import { eraseFiles } from "../workspace/erase.js";
import { removeAll } from "../workspace/remove.js";
import { procedureName } from "./done-before.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

/** `pawl forget` and `pawl prune`. Either can be given again, and then finishes what a crash cut short. */

export async function forget(sessions: Sessions, request: OperatorRequest<"forget">): Promise<OperatorReply<"forget">> {
  const { store } = sessions;
  const { key, before, by } = request;
  const having = allRuns(store).filter(({ number }) => key === undefined || store.item(number, key));
  const meant = having.filter(({ id, workspace }) =>
    request.run ? id === request.run : workspace === request.workspace,
  );
  if (request.run) sessions.named(request.run);
  if (key !== undefined && meant.length === 0) {
    const elsewhere =
      having.length > 0 ? ` These runs have it, and --run takes one: ${having.map(({ id }) => id).join(", ")}` : "";
    throw new InputError(
      `${request.run ? `run ${request.run} has no` : `no run of ${request.workspace} has an`} item "${key}".${elsewhere}`,
    );
  }
  const names = new Set(
    meant.flatMap(({ id }) => store.run(id) ?? []).map(({ definition }) => procedureName(definition.source)),
  );
  if (names.size > 1)
    throw new InputError(
      `that would erase items of ${names.size} procedures, so nothing was erased. Name a run with --run: ${meant.map(({ id }) => id).join(", ")}`,
    );
  const targets = meant.flatMap(({ id, number }) => {
    const keys = key === undefined ? endedBefore(store, number, Date.now() - (before ?? 0) * 1000) : [key];
    return keys.length + unerased(store.tables, id).length > 0 ? { session: sessions.named(id), keys } : [];
  });
  for (const { session } of targets) await session.files.sweep();
  // Somebody may have retried an item during the sweep.
  for (const { session, keys } of targets) demandErasable(session, keys);

  const whole = targets.map(({ session, keys }) => {
    const roots = new Set(keys);
    const rootOf = (child: string): string => {
      const parent = session.repository.item(child).origin?.parent;
      return parent === undefined ? child : rootOf(parent);
    };
    return {
      session,
      keys: [...keys, ...childKeys(store, session.record.number).filter((child) => roots.has(rootOf(child)))],
    };
  });
  store.durably((db) => {
    for (const { session, keys } of whole.filter(({ keys }) => keys.length > 0)) {
      const { number, id } = session.record;
      eraseItems(db, number, keys, by);
      if (existsSync(session.worktrees.snapshots.gitDir)) noteUnerased(db, id, [...unerased(db, id), ...keys]);
    }
  });
  for (const { session } of whole) session.repository.reread();
  const keeping = whole.map(async ({ session: { worktrees, record } }) => {
    if (!existsSync(worktrees.snapshots.gitDir)) return [];
    const keepers = snapshotsByItem(store, record.number);
    const keys = new Set(unerased(store.tables, record.id));
    await eraseFiles(worktrees, keys, keepers);
    // Another `forget` may have added some meanwhile.
    noteUnerased(
      store.tables,
      record.id,
      unerased(store.tables, record.id).filter((key) => !keys.has(key)),
    );
    return keepers.flatMap(({ key, over }) => (over ? [] : { run: record.id, key }));
  });
  const checkpoints = (await Promise.all(keeping)).flat();
  scrub(store.tables);
  return {
    erased: targets.map(({ session, keys }) => ({ run: session.record.id, count: keys.length })),
    elsewhere: key === undefined ? [] : having.filter((run) => !meant.includes(run)).map(({ id }) => id),
    reused: whole.flatMap(({ session, keys }) => reusers(store, session.record.id, keys)),
    checkpoints,
  };
}

function demandErasable({ repository, record, worktrees }: Session, keys: readonly string[]): void {
  const [obstacle] = keys.flatMap((key) => obstacleToErasing(repository.item(key)) ?? []);
  if (obstacle) throw new InputError(`nothing was erased. In run ${record.id}, ${obstacle}`);
  if (repository.run.queues.active > 0 && existsSync(worktrees.snapshots.gitDir))
    throw new InputError(
      `nothing was erased. Agents are at work on the files of run ${record.id}. Wait until they are done, or stop it with \`pawl abort\`.`,
    );
}

export async function prune(
  sessions: Sessions,
  { before, dryRun, by }: OperatorRequest<"prune">,
): Promise<OperatorReply<"prune">> {
  const { store, home } = sessions;
  for (const session of sessions.all()) session.watch();
  const times = lastEventTimes(store);
  const runs = allRuns(store).filter(({ id, number }) => {
    const state = store.runState(number);
    const busy = unfinished(state) > 0 || (isFollowed(state) && sessions.named(id).followed);
    return !busy && (times.get(number) ?? 0) <= Date.now() - before * 1000;
  });
  if (dryRun) return { pruned: runs.map(({ id }) => id) };
  // Nothing may come between the choice and the removal, or an item that was added meanwhile would be lost.
  if (runs.length > 0) store.durably((db) => removeRuns(db, runs, by));
  await Promise.all(
    sessions.all().flatMap((session) => (store.run(session.record.id) ? [] : sessions.release(session))),
  );
  for (const event of storeEvents(store.tables, "records"))
    if (event.type === "run_pruned") await removeAll(join(homeFiles(home).work, event.id));
  if (store.setting("unscrubbed") !== undefined) scrub(store.tables);
  return { pruned: runs.map(({ id }) => id) };
}
