import { deepStrictEqual } from "node:assert";
import { stringify } from "../../../dist/protocol/exact-json.js";
import { rebuildMissing } from "../../../dist/store/derived.js";
import { Store } from "../../../dist/store/store.js";
import { derivedRows, derivedTables } from "../../support/derived.js";
import { procedures } from "./procedures.js";
import { World } from "./world.js";

/** Making a store costs more than a schedule does, and runs in one store don't affect each other. */
const SCHEDULES_IN_A_STORE = 200;

const SOUND = {
  write: (store, run, commit) => store.commit(run, commit),
  opening() {},
  started() {},
  person: (input) => input,
  jobFailed: (reject, error) => reject(error),
};

/** Faults to plant in Pawl, each of which the simulation must find. */
export const PLANTS = {
  "a reply is not stored with its decision": {
    write: (store, run, commit) => store.commit(run, { ...commit, request: undefined }),
  },
  "the run's counters are left out of a commit": {
    write: (store, run, commit) =>
      store.commit(run, { ...commit, entries: commit.entries.filter(({ event }) => event.type !== "item_moved") }),
  },
  "an irreversible admission is not flushed": { write: unflushed("call_admitted") },
  "an approval is not flushed": { write: unflushed("person_acted") },
  "a check that errors passes": { jobFailed: (_reject, _error, pass) => pass() },
  "a refusal gives no next step": {
    started(run) {
      const { handle } = run;
      run.handle = async (request) => {
        const reply = await handle(request);
        return { ...reply, message: reply.message.split("\n")[0] };
      };
    },
  },
  "calls are not bound to the item": { spoil: ({ tools }) => delete tools["*"] },
  "results are not checked": { spoil: ({ tools }) => delete tools.order },
  "a payment may be repeated": { spoil: ({ tools }) => delete tools.pay.irreversible },
  "a lookup is not allowed where it is needed": {
    spoil: ({ states }) => Object.assign(states.look, { allow: ["order"] }),
  },
  "refusals have no bound": { spoil: ({ limits }) => Object.assign(limits.item, { refusals: 1e9 }) },
  "any error frees an irreversible call's slot": misreading((request) =>
    request.error === undefined ? request : { ...request, outcome: "not_run" },
  ),
  "a respelled call is another call": misreading((request) =>
    request.tool === "pay"
      ? { ...request, args: { ...request.args, spelled: stringify(request.args.amount) } }
      : request,
  ),
  "a late receipt gets the stored reply": {
    started(run) {
      run.awaitsAnswer = () => false;
    },
  },
  "an approval settles whatever waits": { person: (input) => ({ ...input, wait: undefined }) },
  "long integers are rounded": misreading((request) => JSON.parse(stringify(request))),
  "a restart forgets the secrets": { opening: (store) => Object.assign(store, { setting: () => undefined }) },
  "a mask reaches a tool": { opening: (_, setting) => Object.assign(setting, { isMask: undefined }) },
  "names are masked": {
    started({ repository: { secrets } }) {
      secrets.names = [];
      secrets.compile();
      secrets.sealing.name = secrets.sealing.text;
    },
  },
};

function misreading(change) {
  return {
    started(run) {
      const { handle } = run;
      run.handle = (request) => handle(change(request));
    },
  };
}

function unflushed(type) {
  return (store, run, commit) => {
    if (commit.entries.some(({ event }) => event.type === type)) commit.flush = false;
    store.commit(run, commit);
  };
}

function checkRebuild(db) {
  const live = derivedRows(db);
  for (const table of derivedTables(db)) db.exec(`DROP TABLE ${table}`);
  rebuildMissing(db);
  deepStrictEqual(derivedRows(db), live);
}

/** Plays the schedules `from` to `from + count - 1`, up to the first that breaks a promise. */
export async function simulate({ from = 1, count, plant = {}, tally = {} }) {
  const shared = { procedures: procedures(plant.spoil), plant: { ...SOUND, ...plant }, tally };
  let store;
  try {
    for (let seed = from; seed < from + count; seed++) {
      if ((seed - from) % SCHEDULES_IN_A_STORE === 0) {
        store?.close();
        store = new Store(":memory:");
      }
      try {
        await new World(seed, { ...shared, store }).play();
      } catch (error) {
        return { tally, broken: { seed, error } };
      }
      const last = seed === from + count - 1 || (seed - from + 1) % SCHEDULES_IN_A_STORE === 0;
      if (last) checkRebuild(store.tables);
      tally.schedules = (tally.schedules ?? 0) + 1;
    }
    return { tally };
  } finally {
    store?.close();
  }
}
