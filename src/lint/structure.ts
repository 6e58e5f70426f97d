import { hasEnded } from "../engine/item/state.js";
import { fallbacksOf } from "../procedure/fallbacks.js";
import { type Procedure, type State, stateOf } from "../procedure/model.js";
import { type Exploration, type Move, type Place, stepsTo } from "./explore.js";
import type { Findings } from "./findings.js";

/** States that can't be reached, and those that can't be left. */

export function findCycles(findings: Findings, { laps }: Exploration): void {
  const { procedure } = findings;
  const seen = new Set<string>();
  for (const { states: names, conditions, source, steps } of laps.toSorted((a, b) => a.conditions - b.conditions)) {
    const states = names.map((name) => stateOf(procedure, name));
    const bounded = procedure.limits.item.onward !== undefined || states.some(({ limits }) => limits.onward);
    // With no step on the way nothing changes, so what held once holds every time round.
    const works = states.some(({ enter }) =>
      enter.some(({ kind }) => ["command", "call", "each", "best_of", "rollback"].includes(kind)),
    );
    const id = [...new Set(names)].sort().join("\n");
    if (bounded || (works && conditions > 0) || seen.has(id)) continue;
    seen.add(id);
    const circle = [...names, names[0]].map((name) => `"${name}"`).join(" → ");
    findings.add(conditions > 1 ? "warning" : "error", "endless-cycle", ["states", names[0] ?? ""], {
      message: `automatic transitions go round ${circle} for ever${conditions > 1 ? ", if their conditions all hold" : ""}`,
      fix: 'make one of them wait for something new, as with "called" and "since", or give it an "on"',
      steps: [...stepsTo(source), ...steps],
      aim: "key",
    });
  }
}

export function findDeadEnds(findings: Findings, exploration: Exploration): void {
  const { procedure } = findings;
  // Once a cause has been reported, what merely follows from it is left out.
  const broken = findings.all.some(({ severity }) => severity === "error");
  const { places, entered, taken, complete } = exploration;
  const states = [...procedure.states.values()];
  const linked = reachableFrom(procedure, procedure.start);
  for (const { name } of states) {
    if (entered.has(name) || (linked.has(name) && (broken || !complete))) continue;
    findings.add("warning", "unreachable-state", ["states", name], {
      message: `state "${name}" is unreachable: ${linked.has(name) ? "no transition to it can fire" : "no path from the start leads to it"}`,
      fix: "add a transition that leads there, or remove the state",
      aim: "key",
    });
  }
  const trapped = states.filter(
    ({ name }) =>
      entered.has(name) &&
      ![...reachableFrom(procedure, name, false)].some((other) => canRest(stateOf(procedure, other))),
  );
  const stuck = complete && !broken ? stuckPlaces(procedure, places) : [];
  for (const state of states) {
    const here = places.filter(({ item }) => item.position.state === state.name && !hasEnded(item.status));
    const dead = here.filter((place) => stuck.includes(place));
    // Of a chain of states that lead into a trap, name the trap.
    const inner =
      trapped.includes(state) &&
      [...reachableFrom(procedure, state.name, false)].every((other) =>
        reachableFrom(procedure, other, false).has(state.name),
      );
    const first = inner
      ? here[0]
      : dead.find(({ moves }) => moves.every(({ target }) => target.item.position.state === state.name));
    if (!inner && (!first || trapped.includes(state))) continue;
    const always = inner || dead.length === here.length;
    findings.add(always ? "error" : "warning", "dead-end", ["states", state.name], {
      message: `state "${state.name}" is a dead end: ${inner ? "no path leads from it to an end" : `an item ${always ? "there" : "that comes this way"} can never meet its guards`}`,
      fix: inner
        ? "add a transition that leads on to an end state"
        : "allow the tools that its guards need, or add a way back",
      steps: first && stepsTo(first),
      aim: "key",
    });
  }
  if (broken || trapped.length > 0 || !complete) return;
  const done = states.find(({ end }) => end === "done");
  if (done && !states.some((state) => entered.has(state.name) && (state.end === "done" || state.mayStop)))
    findings.add("error", "never-done", ["states", done.name], {
      message: `no item can ever reach "${done.name}", or be done at all`,
      fix: "add a transition that leads there",
      aim: "key",
    });
  for (const { name, next } of states.filter((state) => entered.has(state.name))) {
    for (const { path, to } of next.filter(({ id }) => !taken.has(id))) {
      findings.add("warning", "dead-transition", path, {
        message: `this transition from "${name}" to "${to}" can never fire on a first attempt`,
        fix: "transitions are tried in order: move it above the one that always fires first, or remove it",
      });
    }
  }
}

/** By the file's arrows alone. Without `general`, a limit that holds for every state doesn't count as a way out. */
export function reachableFrom(procedure: Procedure, start: string, general = true): Set<string> {
  const found = new Set([start]);
  for (const name of found) {
    const { next, limits, end } = stateOf(procedure, name);
    const fallback = procedure.limits.item.onward;
    const onward = limits.onward ?? (general || !procedure.states.get(fallback ?? "")?.end ? fallback : undefined);
    for (const { to } of [...next, ...fallbacksOf(procedure, stateOf(procedure, name))]) found.add(to);
    if (!end && onward !== undefined && onward !== "ask") found.add(onward);
  }
  return found;
}

function canRest({ end, mayStop }: State): boolean {
  return end !== undefined || mayStop !== false;
}

function stuckPlaces(procedure: Procedure, places: readonly Place[]): Place[] {
  const into = new Map<Place, Move[]>(places.map((place) => [place, []]));
  for (const move of places.flatMap(({ moves }) => moves)) into.get(move.target)?.push(move);
  const free = new Set(
    places.slice(1).filter(({ item }) => hasEnded(item.status) || canRest(stateOf(procedure, item.position.state))),
  );
  for (const place of free) for (const { source } of into.get(place) ?? []) free.add(source);
  return places.slice(1).filter((place) => !free.has(place));
}
