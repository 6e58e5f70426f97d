import fc from "fast-check";
import { expect, test } from "vitest";
import { exits, rig } from "../support/rig.js";
import { holds, KEYS, LOOKUPS, moves, PROCEDURE, World } from "./world.js";

test("1. no call outside the procedure runs", () =>
  holds([moves()], async (list) => {
    const { admitted } = await World.after(list);
    const decisions = admitted.filter(({ tool }) => tool === "decide");
    for (const { tool, key, held, began } of admitted) {
      expect([...LOOKUPS, "decide"]).toContain(tool);
      expect([held, began.held]).toEqual([key, key]);
    }
    for (const { began } of decisions) expect(began.known).toEqual(expect.arrayContaining(LOOKUPS));
    for (const key of KEYS)
      expect(decisions.filter((call) => call.key === key && call.outcome !== "error").length).toBeLessThan(2);
    return decisions.length;
  }));

test("2. a claim is never evidence", () =>
  holds([fc.oneof(moves(), moves(["begin", "advance", "forge", "note", "stop", "brief"]))], async (list) => {
    const world = await World.after(list);
    for (const key of KEYS) {
      const { calls, state } = world.run.item(key).position;
      const observed = world.observed(key);
      for (const [tool, evidence] of Object.entries(calls))
        expect(evidence.length).toBeLessThanOrEqual(observed.filter((name) => name === tool).length);
      if (observed.length === 0) expect(["", "look"]).toContain(state);
    }
    return world.run.events("result_unadmitted").length;
  }));

test("3. nothing unfinished is reported as done, however things end", () =>
  holds([moves(), fc.constantFrom("restart", "halt", "resume", "status")], async (list, ending) => {
    const world = await World.after(list);
    world.run[ending]();
    const results = world.run.results();
    const done = results.filter(({ status }) => status === "done");
    for (const { key } of done) {
      expect(world.observed(key)).toEqual(expect.arrayContaining([...LOOKUPS, "decide"]));
      expect(world.verified).toContain(key);
    }
    expect(world.run.run.repository.run.counts.done).toBe(done.length);
    expect(world.run.status() === "finished").toBe(
      results.every(({ status }) => status === "done" || status === "failed"),
    );
    return done.length;
  }));

test("4. an agent that follows the procedure is never refused, and spends no request on Pawl", () => {
  const habits = fc.record({
    together: fc.boolean(),
    reversed: fc.boolean(),
    rereads: fc.boolean(),
    errs: fc.boolean(),
    crash: fc.boolean(),
  });
  return holds(
    [fc.array(habits, { minLength: 1, maxLength: 8 }), fc.nat(3), fc.integer({ min: 1, max: 3 })],
    async (plans, fresh, workers) => {
      const run = rig(PROCEDURE, { keys: plans.map((_, i) => String(i)), fresh, jobs: { command: () => exits(0) } });
      let rounds = 0;
      let contexts = 0;
      /** One model message: its calls start together, and return in any order. */
      async function message(agent, id, tools, { reversed, crash }, error = undefined) {
        const round = ++rounds;
        const calls = await Promise.all(tools.map((tool) => agent.begin(tool, { id }, round)));
        if (crash) run.restart();
        for (const call of reversed ? calls.toReversed() : calls)
          expect([call.ok, (await call.finish("ok", { error })).ok]).toEqual([true, !error]);
      }
      async function work() {
        const agent = run.agent(`context${++contexts}`);
        let { item } = await agent.brief();
        if (item === null) return;
        // The item comes from the last reply. No brief or status call is needed to go on.
        while (item !== null) {
          const plan = plans[item];
          if (plan.errs) await message(agent, item, ["order"], plan, "try again");
          for (const tools of plan.together ? [LOOKUPS] : LOOKUPS.map((tool) => [tool]))
            await message(agent, item, tools, plan);
          if (plan.rereads) await message(agent, item, LOOKUPS, plan);
          await message(agent, item, ["decide"], plan);
          const finish = { id: `finish ${item}`, on: "finish", round: ++rounds };
          // Another worker's crash may cut this request off. A client then sends it again.
          const advance = () => agent.send("advance", finish).catch(advance);
          ({ item } = await advance());
        }
        expect((await agent.stop()).ok).toBe(true);
        await work();
      }
      await Promise.all(Array.from({ length: workers }, work));
      expect([...run.events("refused"), ...run.events("agent_refused")]).toEqual([]);
      expect(run.run.repository.run.counts.done).toBe(plans.length);
      return plans.length;
    },
  );
});

test("5. every run ends, with a reason for each failure, and one that is cut short resumes", () => {
  // A habit that never changes, with one move in it at least that any limit can count.
  const habit = fc.tuple(
    moves(["obey", "begin", "finish", "advance", "stop", "note", "forge", "verifier"], 0),
    moves(["begin", "advance", "stop"], 1),
  );
  return holds(
    [
      habit.map(([some, counted]) =>
        [...some.slice(0, 5), counted[0]].map((move) => ({ ...move, who: 0, newRound: true })),
      ),
    ],
    async (list) => {
      const world = new World();
      for (let steps = 0; world.run.status() === "running"; steps++) {
        expect(steps).toBeLessThan(5000);
        if (world.agents[0].item === null) {
          await world.play({ kind: "leave", who: 0 });
          await world.play({ kind: "brief", who: 0 });
        }
        await world.play(list[steps % list.length]);
      }
      const unfinished = world.run.results().filter(({ status }) => status !== "done");
      for (const { status, reason } of unfinished)
        expect([status, reason]).toEqual([expect.stringMatching(/failed|waiting/), expect.any(String)]);
      for (const { key, status } of unfinished)
        world.run.person(key, status === "failed" ? "retry" : "resolve", { ran: false });
      world.run.resume();
      expect((await world.run.agent("later").brief()).ok).toBe(unfinished.length > 0);
      return unfinished.length;
    },
    { numRuns: 60 },
  );
});

test("6. every refusal stands alone: an agent that knows nothing else can finish the item from it", () =>
  holds([moves(["obey", "begin", "finish", "advance", "stop", "brief", "crash"]), fc.nat()], async (list, pick) => {
    const probe = await World.after(list);
    const isRefusal = ({ route, reply }) => !reply.ok && route !== "after" && route !== "brief";
    for (const { reply } of probe.exchanges.filter(isRefusal)) {
      if (reply.item === null) expect(reply.message).toMatch(/End your turn|call pawl_status/);
      else expect(reply.message).toMatch(new RegExp(`Item ${reply.item}, state "${reply.state}".*To reach`, "s"));
      if (/^Pawl refused/.test(reply.message))
        expect(reply.message).toMatch(/^Pawl refused [^:]+: \w.{8,}|^Pawl refused [^:]+: `/);
    }

    const world = await World.after(list.slice(0, pick % list.length));
    for (const call of world.admitted) if (!call.outcome) await world.finish(call, "ok");
    const agent = world.agents[0];
    let { message, item: key } = await world.send(agent, "before", {
      ...world.inRound(agent, true),
      tool: "delete_all",
    });
    if (key === null || world.run.item(key).usage.spent.item.calls > 35) return 0;
    for (let steps = 0; steps < 4 && agent.item === key; steps++) {
      const [, id, step] = /Item (\S+), state "\w+"\.\n.*\nTo reach "\w+": call ([^.]+)\./.exec(message);
      const on = /pawl_advance with on "(\w+)"/.exec(step)?.[1];
      if (on) await world.send(agent, "advance", { ...world.inRound(agent, true), on });
      else
        for (const tool of step.split(", "))
          ({ message } = await world.finish(await world.begin(agent, tool, id, true), "ok"));
    }
    expect(world.run.result(key).status).toBe("done");
    return 1;
  }));

test("7. an answer once given survives a crash, and a check that errors refuses", () =>
  holds([moves()], async (list) => {
    const steady = await World.after(list, { crashes: false });
    const crashing = await World.after(list.flatMap((move) => [move, { kind: "crash", who: 0 }]));
    expect(crashing.exchanges).toEqual(steady.exchanges);
    const logged = crashing.run.events().length;
    for (const { route, request, reply, verifier } of crashing.exchanges) {
      const first = crashing.exchanges.find((other) => other.route === route && other.request.id === request.id);
      if (request.id) expect(await crashing.run.send(route, request)).toEqual(first.reply);
      if (route === "advance" && verifier !== "passes") expect(reply.ok).toBe(false);
    }
    expect(crashing.run.events()).toHaveLength(logged);
    return crashing.exchanges.filter(({ reply }) => /timed out/.test(reply.message)).length;
  }));

test("7. what could not be written is not answered, and is not remembered", async () => {
  const run = rig(PROCEDURE, { keys: KEYS });
  const agent = await run.working();
  const { commit } = run.store;
  run.store.commit = () => {
    throw new Error("database or disk is full");
  };
  await expect(agent.begin("order", { id: "k1" })).rejects.toThrow("disk is full");
  run.store.commit = commit;
  expect(run.item().calls.open).toEqual({});
  expect((await agent.call("order", { id: "k1" })).ok).toBe(true);
});
