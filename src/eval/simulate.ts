import type { RunConfig } from "../engine/config.js";
import { decide, type ItemInput } from "../engine/item/decide.js";
import type { Verdict } from "../engine/item/refuse.js";
import { hasEnded, newItem } from "../engine/item/state.js";
import { votesLacking } from "../engine/item/votes.js";
import { compile } from "../procedure/compile/index.js";
import { seeded } from "./random.js";
import { type Estimate, share } from "./stats.js";

/**
 * A task of `steps` steps, each right with chance `p`. A check catches a share `detect` of the wrong ones, and never a
 * right one. A caught step is tried up to `retries` more times, and then the task is given up. An error that gets
 * through spoils the task, and the calls after it are not counted.
 */
export interface Chain {
  steps: number;
  p: number;
  detect: number;
  retries: number;
  /** Each try is a vote that goes on until one answer leads by this many. All wrong answers are alike, which is the worst case. */
  lead?: number;
}

export interface Outlook {
  success: number;
  /** Answers to a step, on average, in one task. */
  calls: number;
}

export function closedForm({ steps, p: single, detect, retries, lead = 1 }: Chain): Outlook {
  // The lead is a random walk that ends at either of two bounds, as in the gambler's ruin.
  const p = lead === 1 ? single : 1 / (1 + ((1 - single) / single) ** lead);
  const votes = single === 0.5 ? lead ** 2 : (lead * (2 * p - 1)) / (2 * single - 1);
  const caught = (1 - p) * detect;
  const tries = series(caught, retries + 1);
  const right = p * tries;
  return { success: right ** steps, calls: votes * tries * series(right, steps) };
}

/** Runs the chain as a procedure through the engine, which alone counts the retries and ends the task. */
export function monteCarlo(chain: Chain, trials: number, seed: number): Outlook & { interval: Estimate } {
  const procedure = compile("simulation", JSON.stringify(procedureOf(chain)), () => "");
  const config: RunConfig = {
    procedure,
    params: {},
    workspace: "/",
    home: "/state",
    worktrees: "/state",
    sources: [],
    catalog: [],
  };
  const random = seeded(seed);
  const agent = "simulated";
  let [successes, calls] = [0, 0];
  for (let trial = 0; trial < trials; trial++) {
    let item = newItem({ key: "task", data: {} });
    const tell = (input: ItemInput): Verdict => {
      const decision = decide(config, item, input, 0);
      if ("need" in decision) throw new Error(`a simulation can't carry out a ${decision.need.job.kind} job`);
      item = decision.item;
      return decision.verdict;
    };
    tell({ type: "claim", agent });
    let sound = true;
    while (sound && !hasEnded(item.status)) {
      const votes: boolean[] = [];
      while (votesLacking(votes, chain.lead ?? 1) > 0) votes.push(random() < chain.p);
      calls += votes.length;
      // The vote that ends it is for the winner.
      const right = votes.at(-1) === true;
      const flagged = !right && random() < chain.detect;
      if (tell({ type: "advance", agent, on: "step", data: { flagged } }).ok) sound &&= right;
    }
    if (sound && item.status === "done") successes++;
  }
  return { success: successes / trials, calls: calls / trials, interval: share(successes / trials, trials) };
}

function procedureOf({ steps, retries }: Chain): object {
  const require = [{ that: "!data.step.flagged", message: "The check found an error." }];
  const states = Array.from({ length: steps }, (_, step) => [
    `s${step}`,
    { next: [{ on: "step", to: `s${step + 1}`, require }] },
  ]);
  return {
    pawl: 1,
    name: "simulation",
    limits: { item: { refusals: retries } },
    retries: 0,
    states: { ...Object.fromEntries(states), [`s${steps}`]: { end: "done" } },
  };
}

/** 1 + ratio + ratio² + …, to so many terms. Summed, since the usual quotient fails at a ratio of 1. */
function series(ratio: number, terms: number): number {
  let total = 0;
  for (let term = 0; term < terms; term++) total = 1 + ratio * total;
  return total;
}
