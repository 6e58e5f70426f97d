import type { RunConfig } from "../engine/config.js";
import { Decision } from "../engine/item/decision.js";
import { runEnterSteps } from "../engine/item/enter.js";
import { exceedLimit, proceed } from "../engine/item/flow.js";
import { gate } from "../engine/item/gate.js";
import { settle } from "../engine/item/results.js";
import { hasEnded, type ItemState, newItem } from "../engine/item/state.js";
import { advance, stop } from "../engine/item/transitions.js";
import type { Answer, Job } from "../engine/jobs.js";
import { allows, type Procedure, stateOf } from "../procedure/model.js";
import { normalizePath } from "../procedure/paths.js";
import { bareName, toolPattern } from "../procedure/tools.js";
import type { ItemEvent } from "../protocol/events.js";
import { Abstraction, exists, type Oracle, type Site } from "./abstract.js";
import { asked, toolGroups, toolsIn } from "./tools.js";

/** Walks every way that one attempt can go, breadth first, by putting an agent's moves to the real engine. */

/** Where an item can stand: a state, and which evidence there is. */
export interface Place {
  item: ItemState;
  /** The first move that led here, so the way back is a shortest one. */
  from?: Move;
  moves: Move[];
}

export interface Move {
  source: Place;
  target: Place;
  /** What the agent does, in words. Empty for what happens by itself. */
  steps: string[];
  admitted: string[];
  /** The ids of the transitions taken. A limit's is `limit STATE`. */
  taken: string[];
}

/** States that were gone round with no move of the agent's. */
interface Lap {
  states: string[];
  /** How many different conditions had a say. */
  conditions: number;
  source: Place;
  steps: string[];
}

export interface Exploration {
  /** The first is the item before it is claimed. */
  places: Place[];
  entered: Set<string>;
  taken: Set<string>;
  laps: Lap[];
  sites: Site[];
  /** False if the bound was hit first. */
  complete: boolean;
  moves: number;
}

interface Action {
  steps: string[];
  /** Returns the tools that were admitted. */
  play(decision: Decision): string[] | undefined;
}

const AGENT = { agent: "agent" };
/** These unwind a move. */
const [LAPPED, LIMITED] = [Symbol("lapped"), Symbol("limited")];

export function explore(procedure: Procedure, bound: number): Exploration {
  return new Explorer(procedure).run(bound);
}

export function stepsTo(place: Place): string[] {
  return place.from ? [...stepsTo(place.from.source), ...place.from.steps] : [];
}

/** What a world with nothing in it would answer. */
function answerTo(job: Job, fails: boolean): unknown {
  switch (job.kind) {
    case "command":
      return { exit: Number(fails), stdout: "", stderr: "" };
    case "call":
      return { result: null, ...(fails && { error: "" }) };
    case "snapshot":
      return "tree";
    case "resolve":
      return job.paths.map((path) => [normalizePath(path, job.cwd)]);
    default:
      return null;
  }
}

/** Jobs are answered at once, and every event is seen. */
class Probe extends Decision {
  watch: (event: ItemEvent) => void = () => {};
  /** Whether a step that has an `else` fails, this time. */
  fails: (rule: string) => boolean = () => false;

  override emit(event: ItemEvent): void {
    super.emit(event);
    this.watch(event);
  }

  override ask<Kind extends Job["kind"]>(
    _: string,
    job: Job & { kind: Kind },
    options?: { onArrival?: (answer: Answer<Kind>) => void },
  ): Answer<Kind> {
    const step = this.entering ? this.state.enter[this.item.inState.steps] : undefined;
    const rule = step && "else" in step && step.kind === job.kind ? step.else?.rule : undefined;
    const answer = { value: answerTo(job, rule !== undefined && this.fails(rule)) } as Answer<Kind>;
    options?.onArrival?.(answer);
    return answer;
  }
}

class Explorer implements Oracle {
  decision!: Probe;
  private readonly abstraction: Abstraction;
  private readonly config: RunConfig;
  private readonly groups: string[][];
  private readonly keyOf: (item: ItemState) => string;
  private readonly found = { entered: new Set<string>(), taken: new Set<string>(), laps: [] as Lap[] };
  /** Of the move being played: the choices that it must make first, those made, and the way so far. */
  private now = { script: [] as boolean[], made: [] as boolean[], asked: [] as string[], taken: [] as string[] };
  /** A condition keeps its answer until there is new evidence. */
  private answers = new Map<string, boolean>();

  constructor(private readonly real: Procedure) {
    this.abstraction = new Abstraction(real, this);
    this.groups = toolGroups(real);
    this.keyOf = keyFor(real);
    const folders = { workspace: "/work", home: "/pawl", worktrees: "/pawl", sources: [], catalog: [] };
    const probe = (_: Procedure, id: string): void =>
      void (/^states\..*\.next\.\d+$|\.else$/s.test(id) && this.now.taken.push(id));
    this.config = { procedure: this.abstraction.procedure, params: {}, ...folders, probe };
  }

  choose(condition: string): boolean {
    const { script, made, asked } = this.now;
    asked.push(condition);
    if (!this.answers.has(condition)) made.push(script[made.length] ?? true);
    const answer = this.answers.get(condition) ?? made.at(-1) ?? true;
    this.answers.set(condition, answer);
    return answer;
  }

  run(bound: number): Exploration {
    const places = new Map<string, Place>([["", { item: newItem({ key: "item", data: {} }), moves: [] }]]);
    let moves = 0;
    const result = (complete: boolean): Exploration => {
      const sites = [...this.abstraction.sites.values()];
      return { ...this.found, places: [...places.values()], sites, complete, moves };
    };
    for (const source of places.values()) {
      for (const action of this.actions(source.item)) {
        for (const scripts: boolean[][] = [[]]; scripts.length > 0; moves++) {
          if (moves >= bound) return result(false);
          const script = scripts.pop() ?? [];
          const outcome = this.play(source, action, script);
          const { made, taken } = this.now;
          for (let i = script.length; i < made.length; i++) scripts.push([...made.slice(0, i), false]);
          for (const id of taken) this.found.taken.add(id);
          if (!outcome) continue;
          const { item } = this.decision;
          const key = this.keyOf(item);
          const target = places.get(key) ?? { item, moves: [] };
          const move = { source, target, steps: action.steps, admitted: outcome, taken };
          source.moves.push(move);
          if (!places.has(key)) places.set(key, Object.assign(target, { from: move }));
        }
      }
    }
    return result(true);
  }

  private actions(item: ItemState): Action[] {
    if (item.attempt === 0) return [{ steps: [], play: begin }];
    if (hasEnded(item.status)) return [];
    const state = stateOf(this.real, item.position.state);
    this.decision = new Probe(this.config, item, 0);
    for (const value of this.abstraction.shown.get(state.name) ?? []) value.evaluate(this.decision.facts());
    const calls = this.groups.filter(([tool = ""]) => allows(state, tool)).map(calling);
    const words = [...new Set(state.next.flatMap(({ on }) => on ?? []))].map(
      (on): Action => ({
        steps: [on === "stop" ? "end the turn" : `pawl_advance ${on}`],
        play: (decision) => void (on === "stop" ? stop(decision, AGENT) : advance(decision, { ...AGENT, on })),
      }),
    );
    // Any result has the automatic transitions tried again, and may have changed what they see.
    const again: Action = {
      steps: [],
      play: (decision) => void Object.assign(decision, { needsAutoTransitions: true }),
    };
    const limit: Action = { steps: [`pass a limit in ${state.name}`], play: () => void this.passLimit() };
    return [...calls, ...words, again, ...(this.onward(state.name) ? [limit] : [])];
  }

  /** Undefined if the move only goes round in a circle. */
  private play(source: Place, action: Action, script: boolean[]): string[] | undefined {
    this.now = { script, made: [], asked: [], taken: [] };
    this.answers.clear();
    this.decision = new Probe(this.config, source.item, 0);
    const { decision } = this;
    const trail: Array<{ key: string; state: string; asked: number }> = [];
    decision.fails = (rule) => !this.choose(rule);
    decision.watch = (event) => {
      if (event.type === "command_ran" || event.type === "result_accepted") this.answers.clear();
      if (event.type !== "entered") return;
      const { state } = event;
      this.found.entered.add(state);
      const again = (decision.item.usage.visits[state] ?? 0) > 1 && !event.because;
      if (again && this.onward(state) && this.choose(`limit ${trail.length}`)) throw LIMITED;
      const key = this.keyOf(decision.item);
      const start = trail.find((entry) => entry.key === key);
      if (start) {
        const states = trail.slice(trail.indexOf(start)).map((entry) => entry.state);
        const conditions = new Set(this.now.asked.slice(start.asked)).size;
        this.found.laps.push({ states, conditions, source, steps: action.steps });
        throw LAPPED;
      }
      trail.push({ key, state, asked: this.now.asked.length });
    };
    let admitted: string[] = [];
    for (let next = action.play; ; next = () => void this.passLimit()) {
      try {
        admitted = next(decision) ?? admitted;
        proceed(decision);
        runEnterSteps(decision, true);
        return admitted;
      } catch (signal) {
        if (signal === LAPPED) return undefined;
        if (signal !== LIMITED) throw signal;
      }
    }
  }

  private onward(state: string): string | undefined {
    const { limits, end } = stateOf(this.real, state);
    const onward = limits.onward ?? this.real.limits.item.onward;
    return end || onward === "ask" ? undefined : onward;
  }

  private passLimit(): void {
    const { name } = this.decision.state;
    const onward = this.onward(name) ?? "";
    this.now.taken.push(`limit ${name}`);
    this.found.entered.add(onward);
    exceedLimit(this.decision, { limit: "refusals", scope: "state", amount: 0, onward });
  }
}

function begin(decision: Decision): undefined {
  decision.emit({ type: "claimed", ...AGENT, lease: 1 });
  decision.emit({ type: "attempt_started", attempt: 1 });
  decision.emit({ type: "entered", state: decision.procedure.start });
}

function calling(tools: string[]): Action {
  return {
    steps: [...new Set(tools.map(bareName))],
    play(decision) {
      for (const tool of tools) gate(decision, { ...AGENT, id: `${tool} ${decision.item.seq}`, tool, args: {} });
      const open = Object.values(decision.item.calls.open);
      for (const call of open) settle(decision, call, { result: null });
      return open.map(({ tool }) => tool);
    },
  };
}

/** Two items with one key have the same future, as far as guards can tell. */
function keyFor(procedure: Procedure): (item: ItemState) => string {
  const states = [...procedure.states.values()];
  const needs = asked(procedure);
  const patterns = toolsIn(needs).map(toolPattern);
  const undoable = states.flatMap(({ enter }) => enter.flatMap((step) => (step.kind === "rollback" ? step.state : [])));
  const since = procedure.checks.flatMap((check) =>
    check.kind === "called" && check.since ? { state: check.since, tools: check.tools } : [],
  );
  const marks = [...since, ...undoable.map((state) => ({ state, tools: patterns }))];
  const counted = states.filter(({ limits }) => limits.onward).map(({ name }) => name);
  const others = needs.filter((need) => !need.startsWith("tool:"));
  return ({ position, status, commands: { ran }, usage: { visits } }) => {
    if (hasEnded(status)) return `${status} ${position.state}`;
    const { calls, data, entered } = position;
    const made = Object.entries(calls);
    const called = (tools: typeof patterns, after: number): number[] =>
      tools.map(({ matches }) => Number(made.some(([tool, list]) => (list.at(-1)?.seq ?? 0) > after && matches(tool))));
    const facts = { item: {}, params: {}, now: 0, calls, ran, data };
    return JSON.stringify([
      position.state,
      called(patterns, 0),
      marks.map(({ state, tools }) => entered[state] && called(tools, entered[state])),
      others.map((need) => Number(exists(facts, need))),
      counted.map((state) => Number(state in visits)),
    ]);
  };
}
