import { openRepository } from "../../../dist/runtime/repository.js";
import { Run } from "../../../dist/runtime/run.js";
import { Secrets } from "../../../dist/secrets/secrets.js";
import { Journal } from "../../../dist/store/journal.js";
import { account } from "./values.js";

export class Crash extends Error {}

let runs = 0;

/** The real runtime and store, in a process that can die before or after any write, or lose its power. */
export class Daemon {
  /** Every commit that has reached the store. */
  written = [];
  alive = false;

  constructor(world, store, procedure, keys, dispatch) {
    Object.assign(this, { world, store, keys, dispatch });
    const places = { workspace: "/repo", home: "/state", worktrees: "/state/trees", sources: [] };
    this.config = { procedure, params: {}, catalog: [], ...places };
    this.create();
    this.start();
  }

  create() {
    const items = this.keys.map((key) => ({ key, data: { id: key, account: account() } }));
    const record = { id: `run-${++runs}`, token: "", definition: { catalog: [] } };
    this.number = this.store.createRun(record, items, this.dispatch, 0).number;
    // After a power cut it is the same run, with what it had saved of its secrets.
    this.record = { ...record, id: this.record?.id ?? record.id, number: this.number };
  }

  /** `knew` is what the last process had in memory, if it died between two steps. */
  start(knew) {
    const { world, store } = this;
    const mortal = Object.create(store);
    mortal.commit = (number, commit) => {
      if (!this.alive || this.run !== run) throw new Crash();
      if (world.strikes("crash before a write")) this.die(true);
      world.plant.write(store, number, commit);
      this.written.push(commit);
      world.oracle.committed(commit);
      if (world.strikes("crash after a write")) this.die(true);
    };
    const secrets = new Secrets({}, () => world.env);
    const config = { ...this.config, run: this.record.id, isMask: secrets.isMask };
    world.plant.opening(mortal, config);
    const run = new Run(config, openRepository(mortal, this.record, config.procedure, secrets), {
      now: () => world.now,
      perform: (job) => world.job(job),
    });
    // The wait for open calls is on a real timer, which a seed could not repeat.
    run.settle = () => world.job({ kind: "settle" });
    Object.assign(this, { run, alive: true });
    if (knew) world.oracle.recovered(knew, this.memory());
    world.plant.started(run);
    world.oracle.reported(this.results(), run.repository.run.counts);
    this.attempt(() => run.execute({ type: "recover" }));
  }

  /** Undefined if it died on the way. */
  attempt(work) {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    }
  }

  die(midway = false) {
    this.knew = midway ? undefined : this.memory();
    this.alive = false;
    this.run.close();
    this.world.hangUp();
    if (midway) throw new Crash();
  }

  restart() {
    // Only what reached the database is left: the journal reads its backlog from there again.
    clearTimeout(this.store.journal.timer);
    this.store.journal = new Journal(this.store.db);
    this.start(this.knew);
  }

  /** Loses some of the writes since the last one that was flushed. Returns how many. */
  cutPower() {
    if (this.alive) this.die();
    this.knew = undefined;
    const safe = this.written.findLastIndex(({ flush }) => flush) + 1;
    const lost = this.written.splice(safe + this.world.below(this.written.length - safe + 1));
    this.create();
    for (const commit of this.written) {
      this.store.commit(this.number, commit);
      this.world.oracle.committed(commit);
    }
    return lost.length;
  }

  memory() {
    const { repository } = this.run;
    return {
      run: repository.run,
      // A signature is of the values as they are known, and a forgotten secret is known only by its mask.
      items: repository
        .keys(["active", "waiting"])
        .map((key) => (this.world.oracle.hasSecret ? key : repository.item(key))),
      agents: this.world.agents.map(({ name }) => repository.agent(name)),
    };
  }

  results() {
    return this.store.results(this.number, 0, 100);
  }
}
