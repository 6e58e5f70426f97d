import { expect, test } from "vitest";
import { isAlive } from "../../src/process/alive.js";
import { turns } from "../support/model.js";
import { guarded } from "../support/rig.js";
import { EVENTUALLY, scene } from "../support/scene.js";
import { proxied, serving } from "./raw.js";

const OWN = { session: "context" };
const closing = (contract = {}, state = {}) =>
  guarded([], { tools: { close: { irreversible: true, ...contract } } }, state);
const pidIn = (answer) => Number(/"text":"(\d+)"/.exec(answer)[1]);

test("each context has a process of its own, shares it with its subagents, and takes it away when it leaves", async () => {
  const { agent, working } = await proxied("stdio", closing(), OWN);
  const [a, b] = [await working("a"), await working("b")];
  const pids = [pidIn(await a.call("open", { id: "A" })), pidIn(await b.call("open", { id: "B" }))];
  await agent("helper").send("brief", { parent: "a" });
  expect([await agent("helper").call("close"), await b.call("close")].join()).toMatch(/closed A.*closed B/s);
  await agent("helper").send("leave");
  await b.send("leave");
  await expect.poll(() => pids.map(isAlive), EVENTUALLY).toEqual([true, false]);
});

test("on HTTP a call on entering uses its holder's session, and a resume ends the sessions of lost contexts", async () => {
  const enter = [{ call: "open", args: { id: "item.id" } }];
  const { box, server, working } = await proxied("stream", closing({}, { enter }), OWN);
  const [a, b] = [await working("a"), await working("b")];
  expect([await a.call("close"), await b.call("close")].join()).toMatch(/closed A.*closed B/s);
  expect(server.sessions.size).toBe(3);
  expect((await box.pawl("resume")).code).toBe(0);
  // The one that is left lists the tools.
  await expect.poll(() => server.sessions.size, EVENTUALLY).toBe(1);
});

test("a context that leaves in the middle of a call still has it answered", async () => {
  const { server, working } = await proxied("json", guarded([], { tools: { pay: { irreversible: true } } }), OWN);
  const agent = await working();
  const paying = agent.call("pay", { ms: 300 });
  await expect.poll(() => server.calls, EVENTUALLY).toHaveLength(1);
  await agent.send("leave");
  expect(await paying).toContain('"paid"');
  await expect.poll(() => server.sessions.size, EVENTUALLY).toBe(1);
});

test("jobs that share a session are warned of its unbound irreversible tools", async () => {
  const { spec } = await serving("json");
  const tools = { close: { irreversible: true }, pay: { irreversible: true, bind: { id: "item.id" } } };
  const box = await scene({
    procedure: guarded([], { servers: { shared: spec, own: { ...spec, ...OWN } }, tools }, { next: [{ to: "done" }] }),
    files: { "ids.csv": "id\nA\nB\n" },
    script: turns(),
  });
  const warnings = async (jobs) => {
    const { err } = await box.pawl("run", "--items", "ids.csv", "--agent", "anthropic/m", "--jobs", jobs);
    return err.match(/warning: .*\n.*/g);
  };
  expect(await warnings("2")).toEqual([expect.stringMatching(/server "shared".*tool close.*\n.*session: context/)]);
  expect(await warnings("1")).toBeNull();
});
