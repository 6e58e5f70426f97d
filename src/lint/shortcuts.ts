import { type Check, expressionsOf, kindOf } from "../procedure/checks.js";
import type { Path } from "../procedure/document.js";
import { fallbacksOf } from "../procedure/fallbacks.js";
import { delegationOf } from "../procedure/family.js";
import {
  allows,
  callsOnEntry,
  type Procedure,
  readsOf,
  type State,
  stateOf,
  type Transition,
} from "../procedure/model.js";
import { alternatives, bareName, toolPattern } from "../procedure/tools.js";
import type { Exploration, Move, Place } from "./explore.js";
import type { Findings } from "./findings.js";
import { reachableFrom } from "./structure.js";
import { demandsOf, spellings, toolsIn } from "./tools.js";

/** Ways round a guard. */

/** A transition, an `else`, or the way out past a limit. `decided`: it is an `else` that the agent can't just bring about. */
type Arrow = Pick<Transition, "id" | "path" | "to" | "on" | "require"> & { from: State; decided?: boolean };
type Route = { arrows: Arrow[]; at: State };

/** Whether a move reaches the goal. `keeps`: the transitions that it sets off are all on the route. */
type Arrival = (move: Move, keeps: boolean) => boolean;

const ROUTES_MAX = 300;

/**
 * Compares the routes to each thing that matters. One that lacks what another demands is a shortcut, unless the data
 * sent the item that way. Returns false if there were too many routes to compare them all.
 */
export function findShortcuts(findings: Findings, exploration: Exploration): boolean {
  const { procedure } = findings;
  const routes = routesOf(procedure, exploration.taken);
  const compare = (
    goal: string,
    among: Route[],
    granted: string[],
    arrives: Arrival,
    place?: (state: State) => Path,
  ): void => {
    const demanded = new Map(among.map((route) => [route, demandsOn(procedure, route)]));
    const reported = new Set<string>();
    for (const [short, has] of demanded) {
      const own = short.arrows.filter((arrow) => isConditional(procedure, arrow));
      const given = [...has, ...granted, ...suppliedOn(short)];
      for (const [long, needs] of demanded) {
        const skipped = needs.filter((need) => !given.some((other) => covers(need, other)));
        if (skipped.length === 0 || own.some((arrow) => !long.arrows.includes(arrow))) continue;
        const fork = short.arrows.find((arrow) => !long.arrows.includes(arrow));
        const path = fork?.path ?? place?.(short.at) ?? [];
        const steps = reported.has(path.join(".")) ? undefined : witness(exploration, short, arrives);
        if (!steps) continue;
        reported.add(path.join("."));
        findings.add("warning", "shortcut", path, {
          message: `${goal} by way of ${names(procedure, short)} without ${skipped.join(", ")}, which ${names(procedure, long)} demands`,
          fix: place
            ? "require that in the tool's contract, or allow the tool only later"
            : "require that here too, or make this way depend on the evidence",
          steps,
        });
      }
    }
  };
  const ends = routes.filter(({ at }) => at.end === "done");
  compare("an item can be done", ends, [], ({ target }, keeps) => keeps && target.item.status === "done");
  for (const { tool } of procedure.contracts.filter(({ irreversible }) => irreversible)) {
    const tools = spellings(procedure, tool.text);
    const checks = procedure.contracts
      .filter((other) => tools.some(other.tool.matches))
      .flatMap(({ require }) => require);
    const granted = [tool.text, ...tools, ...checks.flatMap((check) => labelsOf(procedure, check))];
    const onEntry = (state: State): boolean => callsOnEntry(state).some(tool.matches);
    const among = routes.filter(({ at }) => onEntry(at) || tools.some((name) => allows(at, name)));
    // Where the tool is still allowed after it has had to be called, that route says nothing about the first call.
    const first = among.filter((route) => !demandsOn(procedure, route).some((need) => covers(tool.text, need)));
    const arrives: Arrival = ({ admitted, taken }, keeps) =>
      admitted.some(tool.matches) ||
      (keeps && among.some(({ at, arrows }) => onEntry(at) && taken.includes(arrows.at(-1)?.id ?? "")));
    compare(`the irreversible ${tool.text} can be called`, first, granted, arrives, ({ name }) => [
      "states",
      name,
      "allow",
    ]);
  }
  return routes.length < ROUTES_MAX;
}

export function findClaims(findings: Findings, { taken }: Exploration): void {
  const { procedure } = findings;
  const order = [...reachableFrom(procedure, procedure.start)];
  for (const state of procedure.states.values()) {
    for (const { id, path, on, to, require } of state.next) {
      if (on === undefined || !taken.has(id) || require.some((check) => isEvidence(procedure, check))) continue;
      const target = stateOf(procedure, to);
      const onward = [...reachableFrom(procedure, to)].map((name) => stateOf(procedure, name));
      const retreats =
        !onward.some(({ end, mayStop }) => end === "done" || mayStop) ||
        (onward.includes(state) && order.indexOf(to) <= order.indexOf(state.name));
      // A plan is checked by running it, and the next state may do the checking itself.
      const checkedNext =
        delegationOf(target) || target.enter.some(({ kind }) => kind === "command" || kind === "call");
      // With no tools of its own, a later state only asks for the agent's word, such as a summary.
      const onlyWords =
        state.name !== procedure.start &&
        !procedure.syntax.states[state.name]?.allow?.length &&
        order.some((name) =>
          stateOf(procedure, name).next.some(
            (way) => way.to === state.name && way.require.some((check) => isEvidence(procedure, check)),
          ),
        );
      if (retreats || checkedNext || onlyWords) continue;
      findings.add("warning", "claim-only", path, {
        message: `the transition "${on}" from "${state.name}" to "${to}" rests only on the agent's claim`,
        fix: 'require something that Pawl sees for itself, such as "called", "command" or "judge"',
      });
    }
  }
}

function isEvidence(procedure: Procedure, check: Check): boolean {
  return check.kind !== "that" || reads(procedure, check, ["got", "calls", "ran", "children", "winner", "needs"]);
}

function reads(procedure: Procedure, check: Check, sources: string[]): boolean {
  return readsOf(procedure, expressionsOf(check)).some(({ name }) => sources.includes(name));
}

/** Whether it is taken for what the item or the evidence says, and not at the agent's pleasure. */
function isConditional(procedure: Procedure, { id, on, require, from, decided }: Arrow): boolean {
  if (decided !== undefined) return decided;
  const branches = (check: Check): boolean =>
    check.kind === "that" && (isEvidence(procedure, check) || reads(procedure, check, ["item", "params", "now"]));
  const at = from.next.findIndex((other) => other.id === id);
  const earlier = from.next.filter((other, i) => i < at && other.on === on);
  return (
    require.some(
      (check) => branches(check) || check.kind === "approval" || (check.kind === "command" && check.fails),
    ) || earlier.some((other) => other.require.some(branches))
  );
}

function labelsOf(procedure: Procedure, check: Check): string[] {
  if (check.if) return [];
  if (check.kind === "command") {
    const { run } = check.command;
    const words =
      typeof run === "string"
        ? [run.trim()]
        : run.map((word) => word.map((part) => (typeof part === "string" ? part : "…")).join(""));
    return [`the check \`${words.join(" ")}\``];
  }
  if (kindOf(check).needs !== "evidence") return [`the ${check.kind} check`];
  return toolsIn(demandsOf(procedure, check));
}

function demandsOn(procedure: Procedure, { arrows }: Route): string[] {
  return [...new Set(arrows.flatMap(({ require }) => require.flatMap((check) => labelsOf(procedure, check))))];
}

function suppliedOn({ arrows, at }: Route): string[] {
  return [...arrows.map(({ from }) => from), at].flatMap(callsOnEntry);
}

function covers(need: string, given: string): boolean {
  const fits = (name: string): boolean => !name.includes(" ") && toolPattern(bareName(name)).matches(bareName(given));
  return need === given || alternatives(need).some(fits);
}

function names({ start }: Procedure, { arrows }: Route): string {
  return [start, ...arrows.map(({ to }) => to)].map((name) => `"${name}"`).join(" → ");
}

/** Every way from the start that visits no state twice, shortest first, by arrows that the engine has been seen to take. */
function routesOf(procedure: Procedure, taken: ReadonlySet<string>): Route[] {
  const arrows = [...procedure.states.values()].flatMap((from): Arrow[] => {
    const path = from.limits.onward ? ["states", from.name, "limits", "then"] : ["limits", "item", "then"];
    const limit = {
      id: `limit ${from.name}`,
      path,
      to: from.limits.onward ?? procedure.limits.item.onward ?? "",
      on: "limit",
      require: [],
    };
    const fallbacks = fallbacksOf(procedure, from).map(({ check, ...arrow }) => {
      const decided = !check || !kindOf(check).failsAtWill;
      return { ...arrow, on: "else", require: [], decided };
    });
    return [...from.next, ...fallbacks, limit].filter(({ id }) => taken.has(id)).map((arrow) => ({ ...arrow, from }));
  });
  const routes: Route[] = [{ arrows: [], at: stateOf(procedure, procedure.start) }];
  for (const route of routes) {
    const visited = [procedure.start, ...route.arrows.map(({ to }) => to)];
    for (const arrow of arrows.filter(({ from, to }) => from === route.at && !visited.includes(to))) {
      if (routes.length < ROUTES_MAX)
        routes.push({ arrows: [...route.arrows, arrow], at: stateOf(procedure, arrow.to) });
    }
  }
  return routes;
}

/** The shortest sequence of moves that keeps to a route and `arrives`, if the engine lets any. */
function witness({ places }: Exploration, { arrows }: Route, arrives: Arrival): string[] | undefined {
  const ways = new Map<Place | undefined, string[]>([[places[0], []]]);
  for (const [place, steps] of ways) {
    for (const move of place?.moves ?? []) {
      const keeps = move.taken.every((id) => arrows.some((arrow) => arrow.id === id));
      if (arrives(move, keeps)) return [...steps, ...move.steps];
      if (keeps && !ways.has(move.target)) ways.set(move.target, [...steps, ...move.steps]);
    }
  }
  return undefined;
}
