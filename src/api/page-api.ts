import { waitId } from "../engine/item/state.js";
import { asText } from "../protocol/json.js";
import type { Asking, PageReply, PageRequest, PageRoute, ProcedureView, RunTotals } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { findItems, itemsAt } from "../store/browse.js";
import { runTotals } from "../store/totals.js";
import { askingOf, settlementOf } from "../views/asking.js";
import { changesView } from "../views/changes.js";
import { itemView } from "../views/items.js";
import { amendmentView, procedureView } from "../views/procedure.js";
import type { Projector } from "../views/projector.js";
import { quotasView } from "../views/quotas.js";
import { readItem } from "../views/read-item.js";
import { overviewOf, runSummaries } from "../views/runs.js";
import { newItemTotals, newRunTotals } from "../views/sum-events.js";
import { analysisApi } from "./analysis-api.js";
import type { Callers } from "./callers.js";
import { reportApi } from "./report-api.js";
import type { Caller, OperatorHandlers } from "./routes.js";

export type PageHandlers = {
  [Route in PageRoute]: (request: PageRequest<Route>, caller: Caller) => PageReply<Route> | Promise<PageReply<Route>>;
};

const STEPS_MAX = 1000;
const CELL_MAX = 200;

export function pageApi(
  sessions: Sessions,
  projector: Projector,
  operator: OperatorHandlers,
  callers: Callers,
  localUrl: string,
): PageHandlers {
  const { store } = sessions;
  const procedures = new WeakMap<object, ProcedureView>();
  const askingIn = async ({ record, repository }: Session, key: string): Promise<Asking | null> =>
    askingOf(await readItem(store, record.number, key), repository.secrets);

  const totalsOf = async (run: string): Promise<RunTotals> => {
    const { number } = sessions.named(run).record;
    await projector.catchUp();
    return runTotals(store, number) ?? newRunTotals();
  };

  return {
    ...reportApi(sessions),
    ...analysisApi(sessions, operator, totalsOf),
    me: (_, { name, role, groups }) => ({ name, canAct: role !== "viewer", owner: !groups }),
    async runs({ limit }) {
      await projector.catchUp();
      return runSummaries(sessions, limit);
    },
    async overview({ run }) {
      const totals = await totalsOf(run);
      return overviewOf(sessions.named(run), totals);
    },
    procedure({ run }) {
      const session = sessions.named(run);
      const view = procedures.get(session.procedure) ?? procedureView(session);
      procedures.set(session.procedure, view);
      return view;
    },
    async amendment({ run, revision }) {
      const totals = await totalsOf(run);
      return amendmentView(store, sessions.named(run), totals, revision);
    },
    async quotas({ run }) {
      const totals = await totalsOf(run);
      return quotasView(store, sessions.named(run), totals);
    },
    async find({ run, filter }) {
      const { record, repository } = sessions.named(run);
      if (!Object.values(filter).some(Boolean)) return [[0, repository.run.counts.total]];
      await projector.catchUp();
      return findItems(store, record.number, filter);
    },
    async rows({ run, positions }) {
      const { record } = sessions.named(run);
      await projector.catchUp();
      return itemsAt(store, record.number, positions).map(({ position, result, totals = newItemTotals() }) => {
        const { state, attempt, calls, refusals, tasks, superseded } = totals;
        const cells = Object.entries(result.output ?? {}).map(([name, value]) => [
          name,
          asText(value).slice(0, CELL_MAX),
        ]);
        const output = result.output && Object.fromEntries(cells);
        return {
          ...result,
          output,
          reason: result.reason?.slice(0, CELL_MAX) ?? null,
          position,
          state,
          attempt,
          calls,
          refusals,
          tasks,
          superseded,
        };
      });
    },
    async item({ run, key }) {
      await projector.catchUp();
      return itemView(store, sessions.named(run), key, STEPS_MAX);
    },
    changes: ({ run, key, attempt }) => changesView(store, sessions.named(run), key, attempt),
    async inbox({ run, limit }) {
      const session = sessions.named(run);
      const keys = session.repository.keys(["waiting", "paused"], limit).slice(0, limit);
      const all = [];
      for (const key of keys) all.push(await askingIn(session, key));
      return all.filter((asking) => asking !== null);
    },
    async settlements({ run, asked }) {
      const { number } = sessions.named(run).record;
      const all = [];
      for (const { key, seq } of asked) all.push(await settlementOf(store, number, key, seq));
      return all.filter((settlement) => settlement !== undefined);
    },
    async act({ run, key, act, seq }, caller) {
      // A card names its wait by the event that asked. An answer that names none matches none.
      const asking = await askingIn(sessions.named(run), key);
      const seen = asking && asking.seq === seq ? waitId(run, sessions.named(run).repository.item(key)) : "";
      const answers = act.act !== "retry" && act.act !== "skip";
      return operator.act(
        { run, key, act, by: `${caller.name}, on the page`, wait: answers ? seen : undefined },
        caller,
      );
    },

    link({ run, by }, { role }) {
      const id = run === undefined && store.latestRunIds(1).length === 0 ? null : sessions.named(run).record.id;
      // What follows the # is never sent in a request.
      const page = `${role === "operator" ? localUrl : sessions.address.url}/ui/#/${id === null ? "" : `runs/${id}`}`;
      if (role !== "operator") return { run: id, url: page };
      const { token, ticket } = callers.admit(by);
      return { run: id, url: `${page}?token=${token}`, ticket: `${page}?ticket=${ticket}` };
    },
  };
}
