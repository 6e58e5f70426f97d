import { callKey, waitId } from "../../../dist/engine/item/state.js";
import { hold } from "./oracle.js";
import { idOf } from "./procedures.js";

/** People who read what waits and decide truthfully, but may act on it much later, when it is over. */
export class People {
  looks = 0;

  constructor(world) {
    this.world = world;
  }

  attend() {
    const { world } = this;
    const { repository, config } = world.daemon.run;
    if (repository.run.queues.waiting === 0) return;
    const item = repository.item(world.pick(repository.keys(["waiting"])));
    const act = this.decide(item);
    if (!act) return;
    const input = { type: "act", key: item.key, by: `person${++this.looks}`, act, wait: waitId(config.run, item) };
    world.oracle.shown(input.by, repository.secrets.hideInRecord(item.wait));
    if (world.strikes("person acts later")) world.late.push(() => this.act(input));
    else this.act(input);
  }

  /** Whether a call ran is looked up only once nobody is still making it. */
  decide({ key, wait, calls: { open } }) {
    const { oracle, honest, jobs, agents, chance } = this.world;
    const id = idOf(key);
    if (wait.kind === "question") return { act: "answer", text: "Go on." };
    if (wait.kind === "approval") {
      hold(7, !honest || oracle.approved.get(id) !== oracle.resolved, `the approval of ${id} was lost`);
      // A careful person allows no payment that may repeat one.
      return wait.text.includes("may repeat") || (!honest && chance(0.3)) ? { act: "reject" } : { act: "approve" };
    }
    if (jobs.length > 0 || agents.some(({ paying }) => paying.includes(id))) return undefined;
    oracle.resolved++;
    const { tool } = open[callKey(wait.call)];
    return { act: "resolve", ran: tool === "pay" ? oracle.lookUp(wait.call) : oracle.did(tool, id) };
  }

  act(input) {
    const { daemon, oracle, plant } = this.world;
    const verdict = daemon.attempt(() => daemon.run.execute(plant.person(input)));
    if (verdict?.ok && input.act.act === "approve") oracle.approved.set(idOf(input.key), oracle.resolved);
    if (verdict) this.world.count(verdict.ok ? `people's acts: ${input.act.act}` : "people's acts that came too late");
  }
}
