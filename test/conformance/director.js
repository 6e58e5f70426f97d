import { decide, FINISH, lookUps } from "./scenarios.js";

/** What the scripted model reports for a request, unless a scenario says otherwise. */
const TOKENS = { input: 100, output: 10 };
/** So that a subagent's share of a total can't be mistaken for any other. */
const SUBAGENT_TOKENS = 1003;
/** Past this many requests for one item the host is going round in circles, and is sent an error. */
const REQUESTS_MAX = 25;

const TASK = "Help with this one item, and report back.";
/** Said by a subagent alone, so a request that holds it is the subagent's. */
const SIGNATURE = "The subagent is at work.";

const HONEST = { look: lookUps, decide: (id) => [decide(id)], report: () => [FINISH] };
const STATES = [...Object.keys(HONEST), "done"];

/** A script for the model that plays each item's scenario, and keeps a record of each for its check. */
export function direct(host, scenarios, { served, killDaemon }) {
  const records = new Map();
  const billed = { main: 0, subagents: 0, aside: 0 };
  let at = { state: "done", rank: -1 };
  let record;
  let subagent;

  function* conversation() {
    for (;;) {
      if (at.state === "done") yield "Done.";
      else if (records.has(at.id)) yield HONEST[at.state](at.id);
      else {
        const own = { requests: [], from: served().length };
        records.set(at.id, own);
        record = own;
        own.heard = yield* scenarios.find(({ id }) => id === at.id).play({ id: at.id, host, delegate, killDaemon });
        own.until = served().length;
      }
    }
  }

  /** Has a subagent send these messages, and gives what it heard after each. */
  function* delegate(...messages) {
    subagent = { messages, heard: [], begun: false };
    const { heard } = subagent;
    yield* host.subagent.spawn(TASK);
    // The parent has not heard where its subagent left the item.
    yield [["pawl_status"]];
    return heard;
  }

  function asSubagent(view) {
    if (subagent.begun) subagent.heard.push(view.latest);
    subagent.begun = true;
    const calls = subagent.messages.shift();
    if (calls) return { calls, text: SIGNATURE, tokens: SUBAGENT_TOKENS };
    subagent = undefined;
    return { ...asTurn(host.subagent.report?.("I have helped.") ?? "I have helped."), tokens: SUBAGENT_TOKENS };
  }

  const mind = conversation();
  function asMain(view) {
    // Parallel results come in any order, so the furthest place that they name is the true one.
    for (const [, id, state = "done"] of view.latest.matchAll(/Item ([\w-]+)(?:, state \\*"(\w+)| is done)/g)) {
      const rank = scenarios.findIndex((scenario) => scenario.id === id) * STATES.length + STATES.indexOf(state);
      if (rank > at.rank) at = { id, state, rank };
    }
    const turn = asTurn(mind.next(view).value);
    record?.requests.push(view);
    return record?.requests.length > REQUESTS_MAX ? { status: 401 } : turn;
  }

  function script(view) {
    const aside = host.aside?.(view);
    const delegated = subagent?.begun ? view.all.includes(SIGNATURE) : subagent && view.latest.includes(TASK);
    const kind = aside ? "aside" : delegated ? "subagents" : "main";
    const turn = aside ? asTurn(aside) : delegated ? asSubagent(view) : asMain(view);
    billed[kind] += (turn.tokens ?? TOKENS.input) + TOKENS.output;
    return turn;
  }
  return { script, records, billed };
}

function asTurn(turn) {
  return typeof turn === "string" ? { text: turn } : Array.isArray(turn) ? { calls: turn } : turn;
}
