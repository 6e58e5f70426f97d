import { statusOf } from "../../../dist/engine/run/state.js";
import { Agent } from "./agents.js";
import { Bank } from "./bank.js";
import { Daemon } from "./daemon.js";
import { Dice } from "./dice.js";
import { hold, Oracle } from "./oracle.js";
import { People } from "./people.js";
import { idOf } from "./procedures.js";
import { TOKEN, WORDS } from "./values.js";

/** The chance of each fault, at each place where it can strike. A schedule has some of them, and not the others. */
const FAULTS = {
  "crash before a write": 0.03,
  "crash after a write": 0.03,
  "crash between steps": 0.02,
  "power cut": 0.01,
  "request lost": 0.1,
  "request repeated": 0.15,
  "request held back": 0.1,
  "reply lost": 0.1,
  "agent killed": 0.01,
  "resumed under an agent": 0.01,
  "check errored": 0.3,
  "transport error": 0.3,
  "tool acts and then fails": 0.2,
  "result late": 0.2,
  "person acts later": 0.5,
  "restart in another environment": 0.5,
};
export const FAULT_NAMES = Object.keys(FAULTS);
/** After this many steps no more faults strike and new agents are honest, and the run must then end. */
const STORMY_STEPS = 120;
const STEPS_MAX = 2000;

/** One schedule. Everything that can happen next is in a list, and the seed picks from it. */
export class World extends Dice {
  bank = new Bank(this);
  people = new People(this);
  agents = [];
  /** Requests and replies under way. */
  network = [];
  late = [];
  jobs = [];
  connections = new Set();
  now = 1_000_000;
  steps = 0;
  contexts = 0;
  /** Faults that give Pawl cause to refuse an honest agent. */
  troubles = 0;

  constructor(seed, { store, procedures, plant, tally }) {
    super(seed, tally);
    this.plant = plant;
    this.faults = new Set(Object.keys(FAULTS).filter(() => this.chance(0.6)));
    this.honest = this.chance(0.5);
    this.workers = this.chance(0.3) ? 2 : 1;
    const hasSecret = this.chance(0.5);
    this.oracle = new Oracle(hasSecret);
    this.token = hasSecret ? TOKEN : "no token";
    this.env = hasSecret ? { BANK_TOKEN: TOKEN, DB_PASSWORD: this.pick(WORDS) } : {};
    const family = this.chance(0.05);
    const keys = family ? ["A"] : [this.pick(["A", "A!"]), ...(this.chance(0.25) ? ["B"] : [])];
    this.ids = family ? ["Ax", "Ay"] : [keys[0], "B"];
    const dispatch = { fresh: this.below(2), contextTokens: 0, upTo: null, runner: null };
    this.daemon = new Daemon(this, store, procedures[family ? "family" : "flat"], keys, dispatch);
  }

  strikes(fault) {
    const struck = this.steps < STORMY_STEPS && this.faults.has(fault) && this.chance(FAULTS[fault]);
    if (struck) this.count(fault);
    return struck;
  }

  async play() {
    const { daemon } = this;
    for (; ; this.steps++) {
      this.now += 100;
      if (this.failure) throw this.failure;
      hold(5, this.steps < STEPS_MAX, "the run does not end");
      if (!daemon.alive) this.restart();
      else if (this.jobs.length + this.agents.length > 0 || statusOf(daemon.run.repository.run) !== "finished")
        this.step();
      else if (this.late.length > 0) this.take(this.late)();
      else break;
      await new Promise(setImmediate);
    }
    const results = daemon.results();
    this.oracle.reported(results, daemon.run.repository.run.counts, true);
    const done = results.filter(({ status }) => status === "done").length;
    if (this.honest && this.troubles === 0) hold(4, done === results.length, "honest agents left an item undone");
    this.count("items done", done);
    this.count("steps", this.steps);
  }

  restart() {
    if (this.strikes("restart in another environment"))
      this.env = this.pick([{}, { BANK_TOKEN: "a-rotated-token-9" }, { DB_PASSWORD: this.pick(WORDS) }]);
    this.daemon.restart();
  }

  step() {
    const { daemon, network, jobs, late, agents } = this;
    if (this.strikes("crash between steps")) return daemon.die();
    if (this.strikes("power cut")) {
      // The agents were on the same machine, and what they were told died with them.
      for (const list of [agents, network, late]) list.length = 0;
      this.oracle.replies.clear();
      this.oracle.lostPower = true;
      return this.count("writes lost to power cuts", daemon.cutPower());
    }
    if (agents.length > 0 && this.strikes("agent killed")) return this.take(agents);
    if (agents.length > 0 && this.strikes("resumed under an agent")) return this.resume();
    if (late.length > 0 && this.chance(0.1)) return this.take(late)();
    if (agents.length === 0 || this.chance(0.05)) this.people.attend();
    if (network.length + jobs.length > 0)
      return this.take(this.below(network.length + jobs.length) < jobs.length ? jobs : network)();
    if (agents.length === 0 && daemon.alive) this.resume();
    while (agents.length < this.workers) this.hire();
  }

  hire() {
    const agent = new Agent(this, `agent${++this.contexts}`);
    const wild = !this.honest && this.steps < STORMY_STEPS;
    this.agents.push(agent);
    agent
      .work({ habit: wild ? this.pick([0.2, 0.5]) : 0, stubborn: wild && this.chance(0.1) })
      .then(() => this.agents.includes(agent) && this.agents.splice(this.agents.indexOf(agent), 1), this.fail);
  }

  fail = (error) => {
    this.failure ??= error;
  };

  /** Resolves with the first reply that gets through. One to an agent that has died goes nowhere. */
  send(agent, request) {
    return new Promise((resolve) => {
      const post = () => {
        if (this.agents.includes(agent)) this.network.push(deliver);
      };
      const deliver = () => {
        if (this.strikes("request lost")) return post();
        if (this.strikes("request held back")) this.late.push(() => this.serve(request));
        if (this.strikes("request repeated")) this.network.push(() => this.serve(request));
        const arrive = (reply) => (this.strikes("reply lost") ? post() : this.agents.includes(agent) && resolve(reply));
        this.serve(request, (reply) => this.network.push(() => arrive(reply)), post);
      };
      post();
    });
  }

  serve(request, answer = () => {}, broken = () => {}) {
    const { run, alive } = this.daemon;
    if (!alive) return broken();
    this.count("requests");
    const open = { broken };
    this.connections.add(open);
    run
      .handle(request)
      .then(
        (reply) => {
          if (!this.connections.delete(open)) return;
          this.oracle.answered(request, reply);
          answer(reply);
        },
        (error) => this.connections.has(open) && this.fail(error),
      )
      .catch(this.fail);
  }

  /** The daemon has died: its jobs and its connections die with it. */
  hangUp() {
    this.jobs.length = 0;
    for (const { broken } of this.connections) broken();
    this.connections.clear();
  }

  /** A job has its effect in one step, and its answer arrives in another. */
  job(job) {
    return new Promise((resolve, reject) => {
      this.jobs.push(() => {
        const failed = job.kind !== "settle" && this.strikes(job.kind === "call" ? "transport error" : "check errored");
        if (failed) this.troubles++;
        if (job.kind === "call" && (!failed || this.chance(0.5))) this.oracle.happen("receipt", job.args.id);
        if (job.kind === "command" && !failed) this.oracle.happen("verify", idOf(job.env.PAWL_KEY));
        const value = { call: { result: "sent" }, command: { exit: 0, stdout: "", stderr: "" } }[job.kind] ?? null;
        const error = new Error("it timed out");
        this.jobs.push(() => (failed ? this.plant.jobFailed(reject, error, () => resolve(value)) : resolve(value)));
      });
    });
  }

  resume() {
    const { run, dispatch } = this.daemon;
    for (const agent of this.agents) agent.ousted = true;
    this.daemon.attempt(() => run.execute({ type: "resume", dispatch }));
  }
}
