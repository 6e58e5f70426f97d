import { expect, test } from "vitest";
import { offerOf, withFixed } from "../../src/runner/builtin/offer.js";
import { guarded, lookUp, review, rig } from "../support/rig.js";

const spec = (name, properties = {}) => ({
  name,
  inputSchema: { type: "object", properties, required: Object.keys(properties) },
});
const id = { type: "string" };
const SPECS = [
  spec("order", { id }),
  spec("delivery", { id }),
  spec("decide", { id, verdict: { enum: ["yes", "no", "maybe"] } }),
  ...["pawl_status", "pawl_advance", "pawl_ask"].map((name) => spec(name)),
];

async function offered(agent, manner) {
  const { steering } = await agent.send("position", { tools: SPECS.map(({ name }) => name) });
  const offer = offerOf(SPECS, steering, manner);
  const schemas = Object.fromEntries(offer.tools.map(({ name, inputSchema }) => [name, inputSchema.properties]));
  return { ...offer, steering, schemas, names: Object.keys(schemas) };
}

const ONLY_MAYBE = review({
  tools: { "*": { bind: { id: "item.id" } }, decide: { require: [{ that: 'args.verdict == "maybe"' }] } },
});

test("a server of the user's is offered only this state's tools, without their bound arguments", async () => {
  const agent = await rig(review()).working();
  const first = await offered(agent, "narrow");
  expect(first).toMatchObject({ names: ["order", "delivery", "pawl_ask"], required: true });
  expect(first.schemas.order).toEqual({});
  expect(withFixed({}, SPECS[0], first.steering)).toEqual({ id: "A" });
  expect(withFixed({ id: "B" }, SPECS[0], first.steering)).toEqual({ id: "B" });
  await lookUp(agent, "A");
  expect((await offered(agent, "narrow")).names).toEqual(["order", "delivery", "decide", "pawl_ask"]);
});

test("no value is tried against a guard, and only the call that was just refused is ruled out", async () => {
  const tried = [];
  const agent = await rig(ONLY_MAYBE, { more: { probe: (_, check) => tried.push(check) } }).working();
  await lookUp(agent, "A");
  const choices = async () => (await offered(agent, "narrow")).schemas.decide.verdict.enum;
  expect(await choices()).toEqual(["yes", "no", "maybe"]);
  expect(tried.filter((check) => check.startsWith("tools."))).toEqual([]);
  await agent.call("decide", { id: "A", verdict: "yes" });
  expect(await choices()).toEqual(["no", "maybe"]);
  await agent.call("decide", { id: "A", verdict: "no" });
  expect(await choices()).toEqual(["yes", "maybe"]);
  await agent.call("order", { id: "A" }, "news");
  expect(await choices()).toEqual(["yes", "no", "maybe"]);
});

test.for(["mask", "steady"])(
  "under %s the list of tools is the same in every state and for every item",
  async (manner) => {
    const agent = await rig(ONLY_MAYBE).working();
    const offers = [await offered(agent, manner)];
    await lookUp(agent, "A");
    await agent.call("decide", { id: "A", verdict: "yes" });
    offers.push(await offered(agent, manner));
    await agent.call("decide", { id: "A", verdict: "maybe" });
    offers.push(await offered(agent, manner));
    expect(new Set(offers.map(({ tools, required }) => JSON.stringify([tools, required]))).size).toBe(1);
    expect(offers[0].schemas.decide).toEqual({ verdict: { enum: ["yes", "no", "maybe"] } });
    expect(offers.map(({ allowed }) => allowed?.includes("decide"))).toEqual(
      manner === "mask" ? [false, true, false] : [undefined, undefined, undefined],
    );
  },
);

test("a call is demanded only while a stop would be refused, and never where that would change what is cached", async () => {
  const agent = await rig(
    guarded([], {}, { next: [{ on: "stop", to: "done", require: [{ called: "order" }] }] }),
  ).working();
  const demands = () =>
    Promise.all(["narrow", "mask", "steady"].map(async (manner) => (await offered(agent, manner)).required));
  expect(await demands()).toEqual([true, true, false]);
  await agent.call("order");
  expect(await demands()).toEqual([false, false, false]);
});

test("a transition is offered with its schema once its calls are made, and a tool until its limit", async () => {
  const submit = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };
  const next = [{ on: "finish", to: "done", submit, require: [{ called: "order" }] }];
  const agent = await rig(guarded([], { tools: { order: { limits: { calls: 1 } } } }, { next })).working();
  expect((await offered(agent, "narrow")).names).toEqual(["order", "delivery", "decide", "pawl_ask"]);
  await agent.call("order");
  const { names, schemas } = await offered(agent, "narrow");
  expect(names).not.toContain("order");
  expect(schemas.pawl_advance).toEqual({ on: { type: "string", enum: ["finish"] }, data: submit });
});

test("a bound value takes the type that the tool wants, and a secret is not handed out", async () => {
  const tools = { order: { bind: { id: "item.n", key: "item.key" } } };
  const secret = "sk-live-4f9c2d7e81b3a6";
  const run = rig(guarded([], { tools }), { data: { n: "42", key: secret }, env: { SHOP_API_KEY: secret } });
  const { steering } = await offered(await run.working(), "narrow");
  const args = withFixed({}, spec("order", { id: { type: "integer" } }), steering);
  expect(args).toEqual({ id: 42, key: expect.not.stringContaining(secret) });
});

test.for([{ observe: "live" }, { bare: true }])("a run with %j is not steered", async (more) => {
  const offer = await offered(await rig(review(), { more }).working(), "narrow");
  expect([offer.tools, offer.required]).toEqual([SPECS, false]);
});
