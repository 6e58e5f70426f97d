import type { ItemEvent } from "../../protocol/events.js";
import { canonical } from "../../protocol/json.js";
import { setInState } from "./evolve-parts.js";
import { type ItemState, type Refused, refusalsIn, roundKey } from "./state.js";

/** What an item keeps of refusals: their count, and whether its context is stuck on one. */

type Refusal = Extract<ItemEvent, { type: "refused" }>;

const REMEMBERED_MAX = 10;
const LESSONS_MAX = 3;

export function refuse(item: ItemState, event: Refusal): void {
  const { agent, round, tried, cause, detail, counts, observed } = event;
  const key = round === undefined ? undefined : roundKey(item, agent, round);
  const inRound = refusalsIn(item, agent, round) + 1;
  const counter = "on" in tried && tried.on === "stop" ? "stops" : "refusals";
  setInState(item, { [counter]: item.inState[counter] + Number(counts), lastRefusal: { cause, round: key, inRound } });
  if (observed) item.usage = { ...item.usage, flagged: item.usage.flagged + 1 };
  if (detail !== undefined) item.commands = { ...item.commands, lastDetail: detail };
  if (counter === "refusals" && agent === item.holder && !observed && event.code !== "old_round")
    remember(item, { tried, code: event.code, cause, detail, lease: item.lease, round: key });
}

export function learnLesson(item: ItemState): void {
  const { stuck, lessons } = item.inState;
  if (!stuck) return;
  const others = lessons.filter((lesson) => !isSame(lesson, stuck));
  setInState(item, { lessons: [...others, stuck].slice(-LESSONS_MAX) });
  item.usage = { ...item.usage, wasStuck: true };
}

/** A model can't learn from a refusal before its message ends, so only a later message repeats one. */
function remember(item: ItemState, latest: Refused): void {
  const { refused, stuck } = item.inState;
  const again = refused.some(
    (earlier) => earlier.lease === latest.lease && earlier.round !== latest.round && isSame(earlier, latest),
  );
  setInState(item, { refused: [...refused, latest].slice(-REMEMBERED_MAX), stuck: again ? latest : stuck });
}

function isSame(a: Refused, b: Refused): boolean {
  return a.cause === b.cause && canonical(a.tried) === canonical(b.tried);
}
