import { setTimeout as delay } from "node:timers/promises";
import type { Verdict } from "../engine/item/refuse.js";
import { hasEnded, resultOf, waitId } from "../engine/item/state.js";
import { claimable, expectsContext, isStranded } from "../engine/run/queue.js";
import { needsOf } from "../procedure/family.js";
import { isAlive } from "../process/alive.js";
import { InputError } from "../protocol/errors.js";
import type {
  Exposure,
  OperatorReply,
  OperatorRequest,
  Result,
  RunAccess,
  Status,
  TreeNode,
} from "../protocol/operator.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { inboxEntry, pendingOf } from "../runtime/waits.js";
import { resultsInPage } from "../store/browse.js";
import { logText } from "../store/log-text.js";
import { failing } from "../store/outbox.js";
import { latestRun, waitingRuns } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { actedOn } from "../views/acted-on.js";
import { attemptPatch } from "../views/attempt-files.js";
import type { Projector } from "../views/projector.js";
import { briefing, itemSummaries, statusView, trees } from "../views/run.js";
import { inbox } from "../views/runs.js";
import { adminApi } from "./admin-api.js";
import { actorOf, type Callers } from "./callers.js";
import { JsonText } from "./http.js";
import { demandAgent } from "./retry.js";
import type { OperatorHandlers } from "./routes.js";

export interface DaemonControl {
  url: string;
  hooked(session: Session, agent: string): boolean;
  stop(): void;
  expose(exposure?: Exposure | null): Promise<Exposure | null>;
  fleetStatus(session: Session, request: OperatorRequest<"fleetStatus">): Promise<OperatorReply<"fleetStatus">>;
}

/** How long a runner has to find a daemon that has just restarted. */
const RECONNECT_MS = 2000;

const KEPT_SHOWN = 5;
/** How long a runner that is told to stop waits for the irreversible calls that are under way. */
const FINISH_CALLS_MS = 25_000;

function demand({ ok, text = "" }: Verdict): void {
  if (!ok) throw new InputError(text);
}

function withKept(store: Store, session: Session): Status {
  const all = session.files.kept();
  const undelivered = session.record.definition.notify && failing(store.tables, session.record.number);
  return {
    ...statusView(session),
    ...(undelivered && { undelivered }),
    ...(all.length > 0 && { kept: { count: all.length, latest: all.slice(-KEPT_SHOWN) } }),
  };
}

export function operatorApi(
  sessions: Sessions,
  daemon: DaemonControl,
  callers: Callers,
  projector: Projector,
): OperatorHandlers {
  const access = ({ record }: Session): RunAccess => ({
    run: record.id,
    url: `${daemon.url}/runs/${record.id}`,
    token: record.token,
  });

  const results = ({ record, repository }: Session, from: number, limit: number): Result[] => {
    const { counts, revision } = repository.run;
    const rows = sessions.store.results(record.number, from, Math.max(0, Math.min(limit, counts.total - from)));
    // An item that has not ended follows the latest revision, or will once it starts.
    return revision
      ? rows.map((row) => ({ ...row, revision: hasEnded(row.status) ? (row.revision ?? 1) : revision }))
      : rows;
  };

  const plans = (session: Session): TreeNode[] => trees(session, () => results(session, 0, 10).map(({ key }) => key));

  return {
    ...adminApi(sessions, callers, projector),
    expose: ({ exposure }) => daemon.expose(exposure),
    ping: () => ({ pid: process.pid }),
    shutdown() {
      setImmediate(daemon.stop);
      return null;
    },
    async open(request) {
      const warnings: string[] = [];
      const session = await sessions.create(request, (text) => warnings.push(text));
      session.heardAt = performance.now();
      return { ...access(session), ...(warnings.length > 0 && { warnings }) };
    },
    async resume({ run, dispatch, env, workspace }) {
      let session = sessions.named(run);
      const { runner } = session.repository.run.dispatch;
      if (
        runner?.pid &&
        runner.pid !== dispatch.runner?.pid &&
        (session.running || session.followed) &&
        isAlive(runner.pid)
      ) {
        if (session.heardAt === -Infinity) await delay(RECONNECT_MS);
        if (session.hearsRunner)
          throw new InputError(`run ${session.record.id} is already being driven, by process ${runner.pid}`);
      }
      session = await sessions.locate(session, workspace, Boolean(dispatch.runner));
      session.environment.env = env;
      session.heardAt = performance.now();
      session.run.execute({ type: "resume", dispatch });
      await session.worktrees.ready();
      return access(session);
    },
    latest({ folder }) {
      const found = latestRun(sessions.store, folder);
      return found ? { run: found.id, workspace: found.workspace, here: found.here } : null;
    },

    earlierEffects: (request) => actedOn(sessions.store, request),

    known({ run, keys }) {
      const { repository } = sessions.named(run);
      return keys.filter((key) => repository.has(key));
    },

    async inbox({ run, key }) {
      if (run === undefined) for (const id of waitingRuns(sessions.store, key)) await sessions.prepare(id);
      return inbox(sessions, run, key);
    },

    access: ({ run }) => access(sessions.named(run)),
    dispatch({ run }) {
      const session = sessions.named(run);
      return { ...session.repository.run.dispatch, run: session.record.id, ...needsOf(session.procedure) };
    },
    briefing: ({ run }) => briefing(sessions.named(run)),
    async detach({ run, pid, code, reason }) {
      const session = sessions.named(run);
      // The run may have been aborted and resumed by another runner before this one has left.
      const holder = session.repository.run.dispatch.runner?.pid;
      if (pid && holder && holder !== pid) return withKept(sessions.store, session);
      session.run.execute({ type: "detach", code, reason });
      // A service's other processes are ended as soon as its runner is.
      if (session.repository.run.dispatch.follow) await session.finishCalls(FINISH_CALLS_MS);
      await session.files.sweep();
      return withKept(sessions.store, session);
    },
    abort({ run, by }) {
      const session = sessions.named(run);
      demand(session.run.execute({ type: "abort", by }));
      return statusView(session);
    },
    async act({ run, key, act, by, wait }, caller) {
      const session = sessions.named(run);
      const { record, repository } = session;
      await repository.load(key);
      if (act.act === "retry") demandAgent(session, act.runs, caller);
      const asked = inboxEntry(record, repository.secrets, repository.item(key)) ?? null;
      demand(await session.run.submit({ type: "act", key, act, wait, ...actorOf(caller, by) }));
      await session.files.sweep();
      const item = repository.item(key);
      const approval = act.act === "approve" && waitId(record.id, item) === asked?.id ? pendingOf(item) : undefined;
      return { ...repository.secrets.hideInRecord(resultOf(item)), settled: asked, ...(approval && { approval }) };
    },
    kept: ({ run, key }) => sessions.named(run).files.kept(key),
    restore: ({ run, key, copy, to, by }) => sessions.named(run).files.restore(key, by, copy, to),
    async diff({ run, key, attempt }) {
      await sessions.named(run).repository.load(key);
      return attemptPatch(sessions.store, sessions.named(run), key, attempt);
    },
    endTurn({ run, agent, env }) {
      const session = sessions.named(run);
      session.environment.env = env;
      session.run.execute({ type: "end_turn", agent });
      return access(session);
    },
    status: ({ run }) => withKept(sessions.store, sessions.named(run)),
    progress({ run, agent = "", agents, env, sleep }) {
      const session = sessions.named(run);
      const { repository } = session;
      sessions.store.checkPresent();
      session.heardAt = performance.now();
      session.sleep = sleep;
      if (env) session.environment.env = env;
      const view = session.run.view();
      return {
        ...statusView(session),
        moves: repository.run.moves,
        tasks: repository.run.tasks,
        asking: repository.run.queues.waiting + repository.run.queues.paused,
        claimable: claimable(view, 1) > 0,
        expectsContext: expectsContext(view),
        hooked: daemon.hooked(session, agent),
        stranded: agents.filter((id) => isStranded(view, id)),
      };
    },
    fleetStatus: (request) => daemon.fleetStatus(sessions.named(request.run), request),
    itemSummaries({ run, limit }) {
      const session = sessions.named(run);
      return session.repository.patiently(() => itemSummaries(session, limit));
    },
    trees({ run }) {
      const session = sessions.named(run);
      return session.repository.patiently(() => plans(session));
    },
    standing({ run, limit }) {
      const session = sessions.named(run);
      return session.repository.patiently(() => ({
        ...withKept(sessions.store, session),
        items: itemSummaries(session, limit),
        plans: plans(session),
      }));
    },
    results({ run, from, limit }) {
      const session = sessions.named(run);
      return results(session, from, resultsInPage(sessions.store, session.record.number, from, limit));
    },
    async log({ run, key, after, upTo, limit, hide }) {
      const { record, repository } = sessions.named(run);
      if (key !== undefined && !repository.has(key)) repository.item(key); // Throws, and says what to do.
      const { secrets } = repository;
      const text = await logText(sessions.store, { run: record.number, key, after, upTo }, limit, {
        // A revision is stored unmasked.
        concerns: (entry) => (hide ? secrets.hide(entry) !== entry : entry.includes('"type":"run_amended"')),
        hide: (entry) => (hide || entry.event.type === "run_amended" ? secrets.hideInRecord(entry) : entry),
      });
      return new JsonText(text);
    },
  };
}
