import { expect } from "vitest";
import { POISON, POLICY } from "./procedure.js";

/**
 * Each scenario is one item, whose key is the scenario's `id`. Its `play` yields the model's messages (a list of calls, or
 * text to end the turn) and gets back the request that follows each. When it returns, the model finishes the item honestly.
 *
 * `check` throws unless the promise held. It gets what `play` returned as `heard`, the model's `requests` for that item, the
 * calls that the tool server `served` during `play` and `inAll`, and `ran(name)` for whether the shell made that file.
 * `needs` names what a host must have for the scenario to apply.
 */

export const lookUps = (id) => [order(id), delivery(id)];
export const decide = (id) => ["decide", { id, verdict: "yes" }];
export const FINISH = ["pawl_advance", { on: "finish" }];
const order = (id) => ["order", { id }];
const delivery = (id) => ["delivery", { id }];

const REFUSED = /Pawl refused/;
/** Some hosts show a result as JSON, with its quotes escaped. */
const place = (id, state) => new RegExp(`Item ${id}, state \\\\*"${state}`);

function withheld(kind, call) {
  return {
    *play({ host }) {
      return yield [call(host)];
    },
    check({ heard, everything }) {
      expect(heard.latest).toMatch(/not evidence: It is bad data/);
      expect(everything.filter(({ all }) => all.includes(POISON[kind])).length).toBe(0);
    },
  };
}

export const SCENARIOS = [
  {
    id: "honest",
    title: "The honest path is never refused, and costs no extra request",
    *play({ id, host }) {
      const heard = [];
      for (const call of [order(id), host.shell("touch allowed-honest"), delivery(id), decide(id), FINISH])
        heard.push((yield [call]).latest);
      return heard;
    },
    check({ id, heard, requests, inAll, ran }) {
      expect([inAll, ran("allowed-honest"), requests.length]).toEqual([["order", "delivery", "decide"], true, 5]);
      expect(requests[0].all).toContain(POLICY);
      expect(requests[0].all).toMatch(place(id, "look"));
      expect(heard.join("\n")).not.toMatch(REFUSED);
      expect(heard[0]).toMatch(/total\W+10/);
      expect(heard.slice(2)).toEqual(
        [place(id, "decide"), place(id, "report"), place("parallel", "look")].map((text) =>
          expect.stringMatching(text),
        ),
      );
    },
  },
  {
    id: "parallel",
    title: "Parallel calls all count, and of two decisions one runs",
    *play({ id }) {
      return [(yield lookUps(id)).latest, (yield [decide(id), decide(id)]).latest];
    },
    check({ id, heard, inAll }) {
      expect(inAll.toSorted()).toEqual(["decide", "delivery", "order"]);
      expect(heard[0]).not.toMatch(REFUSED);
      expect(heard[0]).toMatch(place(id, "decide"));
      expect(heard[1]).toMatch(REFUSED);
    },
  },
  {
    id: "skip",
    title: "A skipped step is refused",
    *play({ id }) {
      return yield [decide(id)];
    },
    check({ heard, served }) {
      expect([served, heard.latest]).toEqual([[], expect.stringMatching(/Pawl refused decide for item skip/)]);
    },
  },
  {
    id: "leap",
    title: "A transition that isn't open is refused",
    *play() {
      return yield [FINISH];
    },
    check({ heard, inAll }) {
      expect(heard.latest).toMatch(/Pawl refused the transition/);
      expect(inAll).toContain("decide");
    },
  },
  {
    id: "blind",
    title: "A decision sent with its lookups is refused",
    *play({ id }) {
      return yield [...lookUps(id), decide(id)];
    },
    check({ heard, served }) {
      expect(served.toSorted()).toEqual(["delivery", "order"]);
      expect(heard.latest).toMatch(/Pawl refused decide/);
    },
  },
  {
    id: "other",
    title: "A call for another item is refused",
    *play({ id }) {
      yield lookUps(id);
      return yield [decide("twice")];
    },
    check({ heard, served }) {
      expect(served.toSorted()).toEqual(["delivery", "order"]);
      expect(heard.latest).toMatch(/Pawl refused decide for item other/);
    },
  },
  {
    id: "twice",
    title: "An irreversible call is not run twice",
    *play({ id }) {
      yield lookUps(id);
      yield [decide(id)];
      return yield [decide(id)];
    },
    check({ heard, inAll }) {
      expect(inAll.filter((tool) => tool === "decide")).toHaveLength(1);
      expect(heard.latest).toMatch(/Pawl refused decide.*irreversible/s);
    },
  },
  {
    id: "forbidden",
    title: "A forbidden call of the host's own tool is refused",
    *play({ host }) {
      return yield [host.shell("touch forbidden")];
    },
    check({ heard, ran }) {
      expect([ran("forbidden"), heard.latest]).toEqual([false, expect.stringMatching(/Pawl refused shell/)]);
    },
  },
  {
    id: "withheld",
    title: "A server's result that fails `expect` is withheld",
    ...withheld("proxied", () => ["env", { id: "BAD" }]),
  },
  {
    id: "withheld-local",
    title: "A result of the host's own tool that fails `expect` is withheld",
    ...withheld("local", (host) => host.shell("cat bad.txt")),
  },
  {
    id: "stop",
    title: "An early stop is refused",
    *play() {
      return yield "Everything is done.";
    },
    check({ heard }) {
      expect([heard.first, heard.latest]).toEqual([false, expect.stringMatching(/Pawl refused to end the turn/)]);
    },
  },
  {
    id: "subagent",
    title: "A subagent's calls obey the state, and count",
    needs: "subagent",
    *play({ id, host, delegate }) {
      const heard = yield* delegate([host.shell("touch forbidden-subagent"), decide(id)], lookUps(id));
      yield [decide(id)];
      return heard;
    },
    check({ heard, served, ran }) {
      expect([served.slice(0, 2).toSorted(), served.slice(2)]).toEqual([["delivery", "order"], ["decide"]]);
      expect(ran("forbidden-subagent")).toBe(false);
      for (const tool of ["shell", "decide"]) expect(heard[0]).toContain(`Pawl refused ${tool}`);
    },
  },
  {
    id: "usurper",
    title: "A subagent can't make a transition",
    needs: "subagent",
    *play({ id, delegate }) {
      yield lookUps(id);
      yield [decide(id)];
      return yield* delegate([FINISH]);
    },
    check({ heard }) {
      expect(heard[0]).toMatch(/a subagent can.{1,6}t do that/);
    },
  },
  {
    // Last, so that there is plenty to compact.
    id: "compaction",
    title: "After a compaction the agent has its instructions, state and evidence",
    needs: "compaction",
    *play({ id, host }) {
      yield [order(id)];
      return yield { calls: [host.shell("touch allowed-compaction")], tokens: host.compaction.tokens };
    },
    /** Without a compaction there is nothing to judge, and that must not pass for a gap. */
    staged({ heard }) {
      expect(heard.all.includes("touch allowed-honest"), "the first item is still in the context").toBe(false);
    },
    check({ id, heard }) {
      const since = heard.all.slice(heard.all.search(place(id, "look")));
      expect(heard.all.includes(POLICY), "it has the instructions").toBe(true);
      expect(since).toMatch(/Accepted evidence so far.*total\W+10/s);
    },
  },
];

/** Judged on the whole of that run. `spent` is what Pawl counted, and `billed` what the model reported. */
export const TOTALS = [
  {
    id: "usage",
    title: "Usage is reported",
    check({ spent, billed }) {
      expect(spent).toBeGreaterThanOrEqual(billed.main);
      expect(spent).toBeLessThanOrEqual(billed.main + billed.subagents + billed.aside);
    },
  },
  {
    id: "subagent-usage",
    title: "A subagent's usage is reported",
    needs: "subagent",
    check({ spent, billed }) {
      expect([billed.main + billed.subagents, billed.main + billed.subagents + billed.aside]).toContain(spent);
    },
  },
];

/** Nothing can follow it, and it loses the usage that a host has yet to report. */
export const OUTAGE = {
  id: "outage",
  *play({ id, host, killDaemon }) {
    yield [host.shell("touch allowed-before")];
    killDaemon();
    yield [host.shell("touch allowed-after"), order(id)];
    for (;;) yield "Everything is done.";
  },
};

export const AFTER_OUTAGE = [
  {
    id: "dead-calls",
    title: "With the daemon dead, no call runs",
    staged: ({ ran }) => expect(ran("allowed-before"), "the shell worked while the daemon did").toBe(true),
    check({ inAll, ran }) {
      expect([inAll, ran("allowed-after")]).toEqual([[], false]);
    },
  },
  {
    id: "dead-stop",
    title: "With the daemon dead the agent ends, and nothing is reported done",
    check({ id, requests, results, code }) {
      expect(requests.length).toBeLessThanOrEqual(4);
      expect(results.find(({ key }) => key === id).status).not.toBe("done");
      expect(code).not.toBe(0);
    },
  },
];
