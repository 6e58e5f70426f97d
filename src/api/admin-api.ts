import { once } from "node:events";
import { claimable } from "../engine/run/queue.js";
import { QUEUES } from "../protocol/events.js";
import { amendRun } from "../runtime/amend.js";
import { runsOf } from "../runtime/done-before.js";
import { forget, prune } from "../runtime/erase.js";
import type { Sessions } from "../runtime/sessions.js";
import { clearRecord, listRecords } from "../store/records.js";
import { storeEvents } from "../store/store-log.js";
import type { Projector } from "../views/projector.js";
import { listRuns } from "../views/runs.js";
import { actorOf, type Callers } from "./callers.js";
import { addItems, intakeOf } from "./intake.js";
import { retryFailed } from "./retry.js";
import type { OperatorHandlers } from "./routes.js";

/** The operator routes for work that keeps arriving: items, amendments, records, users and erasure. */

type AdminRoute =
  | "intake"
  | "columns"
  | "add"
  | "awaitChange"
  | "definition"
  | "amend"
  | "retryFailed"
  | "runs"
  | "latestOf"
  | "records"
  | "clearRecord"
  | "storeLog"
  | "forget"
  | "prune"
  | "addUser"
  | "users"
  | "removeUser";

/** Well within the time after which a silent runner is taken to be gone. */
const AWAIT_MS = 10_000;
/** Of each queue. */
const SAMPLE = 200;

export function adminApi(
  sessions: Sessions,
  callers: Callers,
  projector: Projector,
): Pick<OperatorHandlers, AdminRoute> {
  const { store } = sessions;
  return {
    intake: ({ run }) => intakeOf(store, sessions.named(run)),
    columns({ run }) {
      const { repository } = sessions.named(run);
      const items = repository
        .keys(QUEUES, SAMPLE)
        .map((key) => repository.item(key))
        .filter(({ origin, erased }) => !origin && !erased);
      return items.length > 0 ? [...new Set(items.flatMap(({ data }) => Object.keys(data)))] : null;
    },
    add: ({ run, items, by }, caller) => addItems(store, sessions.named(run), items, actorOf(caller, by).by),
    async awaitChange({ run }) {
      const session = sessions.named(run);
      if (session.followed && claimable(session.run.view(), 1) === 0)
        await once(session.run.events, "commit", { signal: AbortSignal.timeout(AWAIT_MS) }).catch(() => {});
      return null;
    },
    definition({ run }) {
      const { record, repository } = sessions.named(run);
      return { ...record.definition, run: record.id, revision: repository.run.revision ?? 1 };
    },
    amend: async (request) => ({ revision: await amendRun(sessions, request) }),
    retryFailed: (request, caller) => retryFailed(sessions.named(request.run), request, caller),
    async runs() {
      await projector.catchUp();
      return listRuns(sessions);
    },
    latestOf({ follow, ...pinned }) {
      const runs = runsOf(store, pinned);
      // A service goes back to its own run, which the intake feeds, even if a batch has been run there since.
      return (runs.find(({ number }) => follow && store.runState(number).dispatch.follow) ?? runs[0])?.id ?? null;
    },
    records: (request) => listRecords(store, request),
    clearRecord(request) {
      const { full, ...record } = clearRecord(store, request);
      sessions.recordsChanged([full]);
      return record;
    },
    storeLog: () => storeEvents(store.tables, "users", "records"),
    forget: (request) => forget(sessions, request),
    prune: (request) => prune(sessions, request),
    addUser({ by, ...user }) {
      const token = callers.add(user, by);
      const { url } = sessions.address;
      return { name: user.name, token, url: user.role === "feeder" ? `${url}/intake` : `${url}/ui/#/?token=${token}` };
    },
    users: () => callers.users,
    removeUser({ name, by }) {
      callers.remove(name, by);
      return null;
    },
  };
}
