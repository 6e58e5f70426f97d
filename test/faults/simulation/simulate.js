import { Store } from "../../../dist/store/store.js";
import { procedures } from "./procedures.js";
import { World } from "./world.js";

/** Making a store costs more than a schedule does, and runs in one store don't affect each other. */
const SCHEDULES_IN_A_STORE = 200;

const SOUND = {
  write: (store, run, commit) => store.commit(run, commit),
  started() {},
  jobFailed: (reject, error) => reject(error),
};

/** Faults to plant in Pawl, each of which the simulation must find. */
export const PLANTS = {
  "a reply is not stored with its decision": {
    write: (store, run, commit) => store.commit(run, { ...commit, request: undefined }),
  },
  "the run's counters are left out of a commit": {
    write: (store, run, commit) => store.commit(run, { ...commit, runState: undefined }),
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
};

function unflushed(type) {
  return (store, run, commit) => {
    if (commit.entries.some(({ event }) => event.type === type)) commit.flush = false;
    store.commit(run, commit);
  };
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
      tally.schedules = (tally.schedules ?? 0) + 1;
    }
    return { tally };
  } finally {
    store?.close();
  }
}
