import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { resetIn } from "../../src/protocol/provider-errors.js";
import { portableName, withPlainSchema } from "../../src/runner/builtin/portable.js";
import { turns } from "../support/model.js";
import { DONE, guarded, rig } from "../support/rig.js";
import { agentFlags, CLAUDE } from "../support/sandbox.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";

/** What providers and hosts do in the night. The hosts are real, and the model is scripted. */

const BATCH = {
  items: { from: "ids.txt" },
  servers: TOOLS,
  states: {
    work: { do: "Work on <{{item.value}}>.", allow: ["echo"], next: [{ on: "stop", to: "done" }] },
    done: DONE,
  },
};
async function night(script) {
  const box = await scene({ procedure: BATCH, files: { "ids.txt": "a\nb\n" }, script });
  box.setUpHosts();
  return Object.assign(box, { statuses: async () => (await box.json("results")).map(({ status }) => status) });
}

const inThreeHours = () => Math.ceil(Date.now() / 1000) + 3 * 3600;
const LIMITS = {
  claude: () => ({
    status: 429,
    headers: {
      "x-should-retry": "false",
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": inThreeHours(),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
    },
    error: { type: "rate_limit_error" },
  }),
  codex: () => ({ status: 429, error: { type: "usage_limit_reached", resets_at: inThreeHours() } }),
};

test.for(Object.keys(LIMITS))("%s: a usage limit is slept through, and Ctrl-C ends the sleep", async (host) => {
  const box = await night(LIMITS[host]);
  if (host === "claude") Object.assign(box.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
  const { child, seen, done } = box.launch("run", ...agentFlags(host));
  await expect.poll(() => seen.err, EVENTUALLY).toContain("Waiting until");
  const until = Date.parse(/Waiting until (.*)\./.exec(seen.err)[1].replace(/\s/g, " "));
  expect(Math.abs(until / 1000 - inThreeHours())).toBeLessThan(150);
  await expect.poll(async () => (await box.pawl("status")).out, EVENTUALLY).toContain("waits for its provider until");
  child.kill("SIGINT");
  expect([(await done).code, await box.statuses()]).toEqual([3, ["pending", "pending"]]);
});

test.for([
  ["Your quota will reset after 2h7m23s.", 7643],
  ["Try again in 2 days 1 hour 5 minutes.", 176_700],
  ["Please try again in 250ms.", 0.25],
  ["You've hit your usage limit. Try again at 5:28 PM.", 3 * 3600 + 29 * 60],
  ["or try again at May 6th, 2026 2:00 PM.", 86_460],
  ["Try again later.", undefined],
])("the reset in %j", ([said, seconds]) => {
  const now = new Date(2026, 4, 5, 14).getTime();
  expect(resetIn(said, now)).toBe(seconds && now + seconds * 1000);
});

test("a host's message that holds a line separator is read whole", async () => {
  const box = await night(() => ({ text: "One\u2028two." }));
  await box.pawl("run", ...agentFlags("codex"), "--limit", "1");
  expect((await box.pawl("log", "--json")).out).toContain('"said":"One\u2028two."');
});

test("a host that stays after its result is ended", async () => {
  const box = await night(turns());
  box.write({ "linger.sh": `#!/bin/sh\n"${CLAUDE}" "$@"\ncase "$*" in *stream-json*) exec sleep 100;; esac\n` });
  chmodSync(box.path("linger.sh"), 0o755);
  await box.pawl("run", "--agent-bin", box.path("linger.sh"), "--limit", "1");
  expect(await box.statuses()).toEqual(["done", "pending"]);
}, 60_000);

const TOO_LONG = { status: 400, text: "prompt is too long: 250000 tokens > 200000 maximum" };

test.for([
  ["anthropic/m", TOO_LONG, "does not fit the model's window"],
  ["claude", TOO_LONG, "does not fit the model's window"],
  ["anthropic/m", { text: "No", end: "filter" }, "the provider refused it"],
])("%s: an item that the provider won't take fails, and the batch goes on: %j", async ([agent, reply, reason]) => {
  const box = await night(({ all }) => (all.includes("<a>") ? reply : { text: "Done." }));
  await box.pawl("run", ...agentFlags(agent));
  expect(await box.json("results")).toMatchObject([
    { status: "failed", reason: expect.stringContaining(reason) },
    { status: "done" },
  ]);
  if (agent !== "claude") expect(box.model.requests).toHaveLength(3);
});

test("contexts that outgrow the window are replaced, until three in a row have gained nothing", async () => {
  const run = rig(guarded([], { retries: 0 }), { keys: ["A"] });
  const statuses = [];
  for (const [name, page] of Object.entries({ a: 1, b: 2, c: 3, d: 3, e: 3 })) {
    const agent = await run.working(name);
    await agent.call("dump", { page }, "ok", "round");
    await agent.send("leave", { rejected: "too_long" });
    statuses.push(run.result().status);
  }
  expect(statuses).toEqual(["pending", "pending", "pending", "pending", "failed"]);
});

test.for([
  [{ status: 402, headers: { "retry-after": "0" } }, "done", 3],
  [{ text: "So", end: "error" }, "done", 3],
  [{ status: 429, text: "Insufficient balance. Please recharge." }, "pending", 1],
  [{ status: 400, text: "Your credit balance is too low" }, "pending", 1],
  [{ status: 402 }, "pending", 1],
])("the built-in agent meets %j", async ([reply, status, requests]) => {
  const box = await night(turns(reply));
  await box.pawl("run", "--agent", "anthropic/m");
  expect([(await box.statuses())[0], box.model.requests.length]).toEqual([status, requests]);
});

test("a result of a megabyte is not sent to the model", async () => {
  const box = await night(turns([["echo", { text: "word ", times: 200_000 }]]));
  await box.pawl("run", "--agent", "openai/m", "--limit", "1");
  expect(box.model.requests[1]).toMatchObject({
    latest: expect.stringMatching(/^The result of echo is not evidence.*ask for less/s),
  });
  expect(box.model.requests[1].bytes).toBeLessThan(10_000);
});

test("names and schemas are made fit for any provider, and stay apart", () => {
  const names = ["list_orders", "orders.list", "orders/list", "2fa", "x".repeat(72), "x".repeat(73)].map(portableName);
  expect([names[0], new Set(names).size]).toEqual(["list_orders", 6]);
  for (const name of names) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
  const inputSchema = {
    oneOf: [{ properties: { id: {} }, required: ["id"] }, { properties: { mail: {} } }],
    allOf: [{ required: ["shop"] }],
  };
  const { inputSchema: plain, description } = withPlainSchema({ name: "find", inputSchema });
  expect(plain).toEqual({ type: "object", properties: { id: {}, mail: {} }, required: ["shop"] });
  expect(description).toContain('"oneOf"');
});
