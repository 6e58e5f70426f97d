import { checkOne } from "../engine/checks/evaluate.js";
import type { Decision } from "../engine/item/decision.js";
import { type Check, expressionsOf } from "../procedure/checks.js";
import type { Path } from "../procedure/document.js";
import type { Expression, Facts } from "../procedure/expression/index.js";
import type { Command, Contract, EnterStep, Procedure, State } from "../procedure/model.js";
import type { Template } from "../procedure/template.js";
import { bareName } from "../procedure/tools.js";
import type { Json } from "../protocol/json.js";
import { EITHER, FALSE, logicOf, MISSING, mentions, type Need, outcomes, partsOf, TRUE } from "./logic.js";
import { isGlob, patternsOf } from "./tools.js";

/** A procedure with its data taken out. The engine runs it as it would the real one, and asks which way each guard goes. */

/** The name under which the end of a state's children is kept, as if it were a command's outcome. */
const CHILDREN = "(children)";

export interface Oracle {
  readonly decision: Decision;
  /** Whether a condition that could go either way holds, this time. */
  choose(condition: string): boolean;
}

/** A place that needs evidence, and whether it has ever had it. */
export interface Site {
  path: Path;
  offset: number;
  /** Without the evidence something fails. Otherwise a text just has a gap. */
  vital: boolean;
  met: boolean;
  lacks: Need[];
  state: string;
  since?: string;
}

export function exists({ calls, ran, data }: Facts, need: Need): boolean {
  const { kind, name } = partsOf(need);
  if (kind === "tool") return Object.keys(calls).some((tool) => tool === name || bareName(tool) === name);
  return Object.hasOwn(kind === "data" ? data : ran, kind === "children" ? CHILDREN : name);
}

export class Abstraction {
  readonly sites = new Map<object, Site>();
  readonly procedure: Procedure;
  /** The values in what an agent is told, by state. */
  readonly shown = new Map<string, Expression[]>();

  constructor(
    private readonly real: Procedure,
    private readonly oracle: Oracle,
  ) {
    const library = new Map<string, Procedure>();
    this.procedure = {
      ...real,
      library,
      isolated: false,
      commit: undefined,
      watches: { checks: false, lines: false },
      retries: 0,
      limits: { item: {}, run: {} },
      contracts: real.contracts.map((contract) => this.contract(contract)),
      states: new Map([...real.states].map(([name, state]) => [name, this.state(state)])),
      output: new Map([...real.output].map(([name, expression]) => [name, this.value(expression, false)])),
    };
    library.set("", this.procedure);
  }

  private state(state: State): State {
    const narrowed = state.allow.flatMap(({ only = [] }) => only.filter((rule) => rule !== "readonly"));
    this.shown.set(state.name, this.values([state.do, ...narrowed], false));
    return {
      ...state,
      limits: {},
      allow: state.allow.map(({ tool }) => ({ tool })),
      enter: state.enter.flatMap((step) => this.step(step) ?? []),
      next: state.next.map((transition) => ({
        ...transition,
        submit: undefined,
        require: transition.require.flatMap((check) => this.checks(check, true)),
      })),
    };
  }

  private contract(contract: Contract): Contract {
    const bound = [...contract.bind.values(), ...(contract.once ?? [])].map((expression) =>
      that(this.value(expression, true)),
    );
    return {
      tool: contract.tool,
      bind: new Map(),
      require: [...bound, ...contract.require.flatMap((check) => this.checks(check, false))],
      expect: contract.expect.flatMap((check) => this.checks(check, false)),
      calls: contract.calls === 0 ? 0 : undefined,
      irreversible: false,
    };
  }

  private step(step: EnterStep): EnterStep | undefined {
    switch (step.kind) {
      case "command":
        return { kind: "command", command: this.command(step.command), else: step.else };
      case "call": {
        const args = new Map([...step.args].map(([name, expression]) => [name, this.value(expression, true)]));
        return { kind: "call", tool: this.fullName(step.tool), args, else: step.else };
      }
      case "each":
      case "best_of": {
        const run = [[step.kind === "each" ? step.of : step.n, ...step.with.values()]];
        return { kind: "command", command: this.command({ run, seconds: 0, as: CHILDREN }) };
      }
      case "checkpoint":
        return step.required ? step : undefined;
      default:
        return step.kind === "rollback" ? step : undefined;
    }
  }

  /** A run asks its servers. Here there is only the file to go by. */
  private fullName(tool: string): string {
    const written = patternsOf(this.real).find((text) => !isGlob(text) && text !== tool && bareName(text) === tool);
    const [only, second] = Object.keys(this.real.servers);
    return written ?? (only && !second && !tool.includes(".") ? `${only}.${tool}` : tool);
  }

  /** A contract that fails only refuses, so unless the check `forks` it holds whenever it can. */
  private checks(check: Check, forks: boolean): Check[] {
    const pick = (condition: string, may: number, preferred: boolean): Json | undefined => {
      if (may === MISSING) return undefined;
      if (may === TRUE || !(may & TRUE)) return may === TRUE;
      return forks || check.else !== undefined ? this.oracle.choose(condition) : preferred;
    };
    const open = that(standIn(() => pick(check.id, EITHER, true)));
    let parts = [
      (check.kind === "approval" || check.kind === "schema") && !check.else ? that(standIn(() => true)) : open,
    ];
    if (check.kind === "called") parts = [{ ...check, if: undefined, message: undefined, same: [] }];
    if (check.kind === "grounded" || check.kind === "quota")
      parts.unshift(...expressionsOf({ ...check, if: undefined }).map((value) => that(this.value(value, true))));
    if (check.kind === "command")
      parts.unshift({ ...check, command: this.command(check.command), fails: false, message: undefined });
    if (check.kind === "that") {
      const may = (facts: Facts): number => this.possible(check.expression, facts, check.else ? EITHER : TRUE, true);
      parts = [that(standIn((facts) => pick(check.expression.source, may(facts), true)))];
    }

    const applies = standIn((facts) => {
      const may = check.if ? this.possible(check.if, facts, EITHER, true) : TRUE;
      // A check that might apply is looked at, even on a move that skips it.
      if (may & TRUE && check.kind === "that") this.possible(check.expression, facts, TRUE, true);
      if (may & TRUE && check.kind === "called") this.noteCalls(check);
      const fine =
        check.kind === "command" && this.values(check.command.run, true).every((part) => part.evaluate(facts).ok);
      return pick(check.if?.source ?? "", may, fine || !(may & FALSE));
    });
    return parts.map((part) => ({
      ...part,
      if: applies,
      ...(check.else !== undefined && { id: check.id, else: check.else }),
    }));
  }

  private noteCalls(check: Check & { kind: "called" }): void {
    const { decision } = this.oracle;
    for (const tool of check.tools.filter((pattern) => !this.sites.get(pattern)?.met)) {
      const alone = { ...check, if: undefined, message: undefined, same: [], tools: [tool] };
      const met = !checkOne(decision, alone);
      const place = { path: [...check.path, "called"], offset: 0, state: decision.state.name, since: check.since };
      this.sites.set(tool, { ...place, vital: true, met, lacks: [`tool:${tool.text}`] });
    }
  }

  private command(command: Command): Command {
    return { ...command, run: [this.values(command.run, true)] };
  }

  private values(templates: string | readonly Template[], vital: boolean): Expression[] {
    const parts = typeof templates === "string" ? [] : templates.flat();
    return parts.flatMap((part) => (typeof part === "string" ? [] : this.value(part, vital)));
  }

  private value(expression: Expression, vital: boolean): Expression {
    return standIn((facts) => (this.possible(expression, facts, EITHER, vital) === MISSING ? undefined : true));
  }

  /** What an expression may come to. Its site is met once that includes any of `wanted`. */
  private possible(expression: Expression, facts: Facts, wanted: number, vital: boolean): number {
    const logic = logicOf(this.real, expression);
    const may = outcomes(logic, (need) => exists(facts, need));
    let site = this.sites.get(expression);
    if (!site) {
      const { path = [], offset = 0 } = this.real.expressions.find((entry) => entry.expression === expression) ?? {};
      site = { path, offset, vital, state: this.oracle.decision.state.name, met: false, lacks: mentions(logic) };
      this.sites.set(expression, site);
    }
    site.met ||= (may & wanted) !== 0;
    if (!site.met) site.lacks = site.lacks.filter((need) => !exists(facts, need));
    return may;
  }
}

/** `evaluate` gives undefined for evidence that is missing. */
function standIn(evaluate: (facts: Facts) => Json | undefined): Expression {
  return {
    source: "",
    // Like the clock, it may come out otherwise next time, so the engine never takes its state for a dead end.
    references: [{ name: "now", tested: false, offset: 0 }],
    evaluate(facts) {
      const value = evaluate(facts);
      return value === undefined ? { ok: false, missing: true, problem: "" } : { ok: true, value };
    },
  };
}

function that(expression: Expression): Check {
  return { id: "", path: [], kind: "that", expression };
}
