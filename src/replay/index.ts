import { fullName } from "../engine/item/gate.js";
import { hasEnded } from "../engine/item/state.js";
import { itemless } from "../engine/messages/notices.js";
import { InMemoryRun, type World } from "../engine/run/in-memory.js";
import { isNamed, namings } from "../engine/run/observe.js";
import type { Move } from "../hosts/history.js";
import { assumedCatalog } from "../lint/assumed-catalog.js";
import { everAllowed } from "../procedure/family.js";
import { type Procedure, stateOf } from "../procedure/model.js";
import { bareName } from "../procedure/tools.js";
import type { Entry, Tried } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import { asText, canonical, groupBy, type JsonObject } from "../protocol/json.js";
import { withDeclaredServer } from "./servers.js";
import type { Trace } from "./trace.js";

/** Holds a past conversation against a procedure, as an observed run would have. */

interface Refusal {
  /** The tool's bare name, `pawl_advance` or `stop`. */
  tool: string;
  reason: string;
  /** The rule's path in the procedure. */
  rule: string | null;
  item: string | null;
  state: string | null;
  args?: JsonObject;
}

export interface Replayed {
  trace: string;
  calls: number;
  refusals: Refusal[];
  /** What may be a call and could not be read. With any, no refusals doesn't mean that there would have been none. */
  unread: Array<{ what: string; count: number }>;
}

export interface Batch {
  procedure: Procedure;
  params: JsonObject;
  /** Without them, each conversation's items are made from the arguments that are bound to columns. */
  items?: readonly Item[];
}

/** Named transitions in a row that an agent which never heard of Pawl is taken to have asked for. */
const IMPLIED_MAX = 5;

/** The files of the past are not at hand. */
const noFiles: World = ({ kind }) => (kind === "hash" ? { value: {} } : undefined);

export function replay(batch: Batch, trace: Trace, now: number): Replayed {
  const { procedure, params } = batch;
  const moves = trace.moves.map((move) => withDeclaredServer(procedure, move));
  const calls = moves.filter((move) => move.route === "before");
  const catalog = assumedCatalog(
    procedure,
    calls.map(({ tool }) => tool),
  );
  const named = calls.map(({ tool, args }) => namings(procedure, fullName({ catalog }, tool), args));
  const config = {
    procedure,
    params,
    catalog,
    observe: "offline",
    workspace: trace.workspace ?? process.cwd(),
  } as const;
  const run = new InMemoryRun(config, itemsFor(batch, trace, named), noFiles);
  const unaware = !trace.moves.some(({ route, item }) => route === "advance" || item !== undefined);
  run.now = trace.moves.find(({ at }) => at)?.at ?? now;
  for (const move of moves) {
    run.now = move.at ?? run.now;
    if (move.item !== undefined && move.route !== "after") turnTo(run, move);
    if (move.route === "stop" && !run.agent(move.agent)?.lease) run.send({ agent: move.agent, route: "brief" });
    if (unaware && move.route !== "after") implyTransitions(run, move);
    run.send(move);
  }
  const unread = [...groupBy(trace.unread, (what) => what)].map(([what, { length: count }]) => ({ what, count }));
  return { trace: trace.name, calls: calls.length, refusals: refusalsIn(procedure, run.entries), unread };
}

/** The items that the conversation is about, in the order in which it names them. It isn't blamed for the rest. */
function itemsFor(
  { procedure, params, items }: Batch,
  { moves }: Trace,
  named: Array<ReturnType<typeof namings>>,
): Item[] {
  const distinct = new Map(
    named
      .filter((names) => names.length > 0)
      .map((names) => [canonical(names.map(([value, { source }]) => [value, source])), names]),
  );
  const found = [...distinct.values()].flatMap((names): Item | [] => {
    if (items) return items.find(({ data }) => isNamed(names, data, params)) ?? [];
    const columns = names.flatMap(([value, { source }]) => {
      const [, name] = /^item\.(\w+)$/.exec(source.trim()) ?? [];
      return name === undefined ? [] : [[name, value] as const];
    });
    const data = Object.fromEntries(columns);
    const key = data[procedure.items?.key ?? columns[0]?.[0] ?? ""];
    return key === undefined ? [] : { key: asText(key), data };
  });
  const keys = new Set(moves.flatMap(({ item }) => item ?? []));
  const logged = [...keys].map((key) => (items ?? found).find((item) => item.key === key) ?? { key, data: {} });
  const byKey = new Map<string, Item>();
  for (const { key, data } of [...logged, ...found])
    byKey.set(key, { key, data: { ...data, ...byKey.get(key)?.data } });
  return byKey.size > 0 ? [...byKey.values()] : [items?.[0] ?? { key: procedure.name, data: {} }];
}

/** A log says which item each move was for. */
function turnTo(run: InMemoryRun, { agent, item: key = "" }: Move): void {
  if (run.agent(agent)?.lease?.item === key || hasEnded(run.item(key).status)) return;
  run.execute({ type: "assign", key, agent });
}

/**
 * An agent that never heard of Pawl calls no `pawl_advance`. Where its state is all that stands against a move, it is
 * taken to have asked for the transitions that lead on, if their checks hold.
 */
function implyTransitions(run: InMemoryRun, move: Move): void {
  const obstacle = (): string | undefined => {
    const entry = run.foresee(move).find(({ event }) => event.type === "refused");
    const barred = entry?.event.type === "refused" && /\.(allow|next)$/.test(entry.event.rule ?? "");
    return barred ? (entry.item ?? undefined) : undefined;
  };
  const search = (key: string, left: number): boolean => {
    const { procedure } = run.config;
    const { next } = stateOf(procedure, run.item(key).position.state || procedure.start);
    const asks = next.filter(
      ({ on, to }) => on !== undefined && on !== "stop" && stateOf(procedure, to).end !== "failed",
    );
    for (const on of new Set(left > 0 ? asks.flatMap((transition) => transition.on ?? []) : [])) {
      const [undo, flagged] = [run.mark(), run.run.flagged];
      turnTo(run, { ...move, item: key });
      run.send({ agent: move.agent, route: "advance", id: "implied", on });
      const ended = hasEnded(run.item(key).status);
      if (run.run.flagged === flagged && (ended ? move.route === "stop" : obstacle() !== key || search(key, left - 1)))
        return true;
      undo();
    }
    return false;
  };
  const asksAtAll = [...run.config.procedure.states.values()].some(({ next }) =>
    next.some(({ on }) => on && on !== "stop"),
  );
  const key = asksAtAll ? obstacle() : undefined;
  if (key !== undefined) search(key, IMPLIED_MAX);
}

function refusalsIn(procedure: Procedure, entries: readonly Entry[]): Refusal[] {
  const refusals: Refusal[] = [];
  const states = new Map<string | null, string>();
  const worked = new Set<string | null>();
  /** Items that are stuck where they are for a cause that has been reported. Their stops would only repeat it. */
  const explained = new Set<string | null>();
  for (const { item, event } of entries) {
    if (event.type === "entered") {
      states.set(item, event.state);
      explained.delete(item);
    }
    if (event.type === "call_admitted") worked.add(item);
    if (event.type === "agent_refused" && event.observed && event.code)
      refusals.push({
        ...describe(event.observed),
        reason: itemless(event.code, event.key),
        rule: null,
        item: null,
        state: null,
      });
    if (event.type !== "refused") continue;
    const { tried, cause: reason, rule = null } = event;
    const stop = "on" in tried && tried.on === "stop";
    // Between two items, a person may have been the one to say which comes next.
    if (stop && (explained.has(item) || (worked.size > 0 && !worked.has(item)))) continue;
    const wrongState = rule?.endsWith(".allow") && (event.code === "not_allowed" || event.code === "blind");
    if (stop || (wrongState && "tool" in tried && everAllowed(procedure, tried.tool))) explained.add(item);
    refusals.push({ ...describe(tried), reason, rule, item, state: states.get(item) ?? null });
  }
  return refusals;
}

function describe(tried: Tried): Pick<Refusal, "tool" | "args"> {
  if ("tool" in tried) return { tool: bareName(tried.tool), args: tried.args };
  return tried.on === "stop" ? { tool: "stop" } : { tool: "pawl_advance", args: { on: tried.on } };
}
