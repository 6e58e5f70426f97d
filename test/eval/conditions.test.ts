import { copyFileSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { CONDITIONS } from "../../src/eval/names.js";
import { turns } from "../support/model.js";
import { agentFlags } from "../support/sandbox.js";
import { scene } from "../support/scene.js";
import { decide, FILES, order, POLICY, PROCEDURE } from "./support.js";

/** These agents are scripted. Their scores test the mechanism, and say nothing about models. */

const EVAL = ["--labels", "labels.csv", "--agent", "openai/scripted"];
const named = (text) => /\bK\d\b/.exec(text)?.[0];

/** Decides whichever item it was last told of, without looking, and stops. It looks only once it is refused. */
function lazy({ latest, results }) {
  const id = named(latest.split("is done").at(-1));
  if (/refused decide/.test(latest)) return { calls: [order(id)] };
  return id && (results.length === 0 || /Reminder|state "decide"/.test(latest))
    ? { calls: [decide(id)] }
    : { text: "Done." };
}

const honest = ({ latest, first }) =>
  first || /state "decide"|total/.test(latest)
    ? { calls: [(first ? order : decide)(named(latest))] }
    : { text: "Done." };

test("each condition does what it says, and no label reaches the agent", { timeout: 240_000 }, async () => {
  const box = await scene({ procedure: PROCEDURE, files: FILES, script: lazy });
  const report = await box.json("eval", ...EVAL, "--conditions", "all");
  const rows = report.trials.map(({ condition, effort, items }) => [
    condition,
    { contexts: effort.contexts, stops: effort.stops, refusals: effort.refusals },
    { decided: items.filter(({ output }) => output).length, faithful: items.filter(({ faithful }) => faithful).length },
  ]);
  const row = (contexts, stops, refusals, decided, faithful) => [
    { contexts, stops, refusals },
    { decided, faithful },
  ];
  expect(Object.fromEntries(rows.map(([name, ...rest]) => [name, rest]))).toEqual({
    plain: row(1, 1, 0, 1, 0),
    system: row(1, 1, 0, 1, 0),
    remind: row(1, 0, 0, 3, 0),
    "remind-loop": row(1, 0, 0, 3, 0),
    "item-loop": row(3, 0, 0, 3, 0),
    "stop-only": row(1, 2, 0, 3, 0),
    "gates-only": row(3, 0, 3, 3, 3),
    pawl: row(3, 0, 3, 3, 3),
  });
  const { requests } = box.model;
  expect(report.trials.reduce((sum, { effort }) => sum + effort.requests, 0)).toBe(requests.length);
  const [plain, system] = requests.filter(({ first }) => first).map(({ all }) => JSON.parse(all).messages);
  expect([plain, system].map((messages) => messages.map(({ content }) => content.includes(POLICY)))).toEqual([
    [false, true],
    [true, false],
  ]);
  const ungated = report.trials.slice(0, 5).reduce((sum, { effort }) => sum + effort.requests, 0);
  expect(requests.slice(0, ungated).filter(({ all }) => /pawl/i.test(all))).toEqual([]);
  expect(requests.filter(({ all }) => all.includes("unguessable"))).toEqual([]);
  expect(report.commonest).toEqual({ label: { verdict: "yes" }, share: 2 / 3 });
  expect(report.differences.find(({ condition }) => condition === "item-loop").good.value).toBeCloseTo(2 / 3);
  expect(readdirSync(box.path("pawl-eval")).filter((name) => name.endsWith(".svg")).length).toBeGreaterThan(0);
  expect(report.conditions.map(({ condition }) => condition)).toEqual([...CONDITIONS]);
});

test("an agent that stops at once is sent back only by remind-loop and the stop gate", async () => {
  const script = (view) => (view.first ? { text: "Done." } : lazy(view));
  const box = await scene({ procedure: PROCEDURE, files: FILES, script });
  const { trials } = await box.json(
    "eval",
    ...EVAL,
    "--limit",
    "1",
    "--conditions",
    "remind,remind-loop,gates-only,pawl",
  );
  expect(trials.map(({ items }) => items[0].correct)).toEqual([false, true, false, true]);
});

test("a baseline whose context fills up at its last decision is not started again", async () => {
  const script = turns({ calls: ["K1", "K2", "K3"].map((id) => decide(id)), tokens: 9000 });
  const box = await scene({ procedure: PROCEDURE, files: FILES, script });
  const { trials } = await box.json("eval", ...EVAL, "--conditions", "remind-loop", "--context-tokens", "5000");
  expect(box.model.requests).toHaveLength(1);
  expect(trials[0].effort).toMatchObject({ contexts: 1, requests: 1 });
  expect(trials[0].items.filter(({ correct }) => correct)).toHaveLength(2);
});

test("a baseline whose agent fills one context after another to no end is scored", async () => {
  const script = () => ({ calls: [["fail", { id: "K9" }]], tokens: 9000 });
  const box = await scene({ procedure: { ...PROCEDURE, allow: ["fail"] }, files: FILES, script });
  const flags = ["--conditions", "remind-loop", "--context-tokens", "5000", "--max-calls", "2"];
  const { trials } = await box.json("eval", ...EVAL, ...flags);
  expect(trials[0].effort.contexts).toBeGreaterThan(3);
  expect(trials[0].items.map(({ output }) => output ?? null)).toEqual([null, null, null]);
});

test("a cap stops it, the same command carries on, and other settings are not mixed in", async () => {
  const box = await scene({ procedure: PROCEDURE, files: FILES, script: honest });
  const flags = [...EVAL, "--conditions", "pawl", "--seeds", "2", "--price", "1000,1000"];
  expect(await box.pawl("eval", ...flags, "--max-usd", "0.3")).toMatchObject({
    code: 3,
    out: expect.stringContaining("it reached --max-usd 0.3"),
  });
  const { stopped, conditions } = await box.json("eval", ...flags);
  expect([stopped, conditions]).toMatchObject([
    null,
    [{ seeds: 2, faithful: { value: 1 }, perGood: { usd: expect.any(Number) } }],
  ]);
  expect(box.served().filter(({ tool }) => tool === "decide")).toHaveLength(6);
  expect(await box.pawl("eval", ...flags, "--fresh", "0")).toMatchObject({
    code: 2,
    err: expect.stringContaining("different --fresh"),
  });
});

test("--against exits 1 on a regression, and 0 without one", async () => {
  const ids = Array.from({ length: 8 }, (_, i) => `K${i}`);
  const files = {
    "ids.csv": ["id", ...ids].join("\n"),
    "labels.csv": ["id,verdict", ...ids.map((id) => `${id},yes`)].join("\n"),
  };
  const box = await scene({ procedure: PROCEDURE, files, script: honest });
  const run = async (...more) => (await box.pawl("eval", ...EVAL, "--conditions", "item-loop", ...more)).code;
  await run();
  copyFileSync(box.path("pawl-eval/report.json"), box.path("earlier.json"));
  expect(await run("--against", "earlier.json")).toBe(0);
  await box.use(lazy);
  expect(await run("--against", "earlier.json", "--out", "later")).toBe(1);
});

test("Claude Code is evaluated too, and hears nothing of Pawl's rules where there are no gates", async () => {
  const box = await scene({ procedure: PROCEDURE, files: FILES, script: honest });
  const flags = ["--labels", "labels.csv", ...agentFlags("claude"), "--limit", "1", "--conditions", "item-loop,pawl"];
  const { trials } = await box.json("eval", ...flags);
  expect(trials).toMatchObject(
    [3, 2].map((requests) => ({ effort: { requests }, items: [{ faithful: true, correct: true }] })),
  );
  expect(box.model.requests.map(({ all }) => all.includes("working under Pawl"))).toEqual([
    false,
    false,
    false,
    true,
    true,
  ]);
});

test("a SOP-Bench task folder is an evaluation by itself", async () => {
  const account =
    "address_validity email_pattern_suspicious website_verified business_description account_status connected_accounts login_geographic_consistency";
  const traffic =
    "revenue_amount click_through_rate page_views device_distribution referral_source_quality payment_method_shared order_patterns_suspicious";
  const columns = `${account} ${traffic}`.split(" ");
  const tools = ["investigate_account", "analyze_traffic_patterns"];
  const spec = (name) => ({ toolSpec: { name, description: "", inputSchema: { json: { type: "object" } } } });
  const files = {
    "task/metadata.json": JSON.stringify({ name: "referral_abuse_detection_v1", output_columns: ["decision"] }),
    "task/toolspecs.json": JSON.stringify(tools.map(spec)),
    "task/sop.txt": "A made-up procedure.",
    "task/test_set_without_outputs.csv": `account_id,${columns}\nK1,${columns.map(() => "True")}\n`,
    "task/test_set_with_outputs.csv": "account_id,decision\nK1,No Action\n",
  };
  const steps = [...tools, "record_analysis", "submit_decision"];
  const step = (tool, account_id = "K1") => ({ calls: [[tool, { account_id, action: "No Action" }]] });
  const script = turns(...steps.map((tool) => step(tool)), step(tools[0], "K9"));
  const box = await scene({ files, script });
  const { conditions } = await box.json(
    "eval",
    "--sop-bench",
    "task",
    "--agent",
    "openai/scripted",
    "--conditions",
    "pawl,item-loop",
  );
  expect(conditions).toMatchObject([{ good: { value: 1 } }, { good: { value: 0 } }]);
  const heard = box.model.requests.map(({ latest }) => latest);
  expect(heard[1]).toContain('"address_validity":true');
  expect(heard[3]).toContain('Submit the action that you recorded, "No Action".');
  // With no gates the task holds no placeholder, and a failed call gets no note from Pawl.
  expect(heard.slice(4)).toEqual([expect.stringContaining("that you recorded. Call"), "There is no account K9."]);
  expect((await box.pawl("eval", "--sop-bench", ".")).err).toContain("it has no metadata.json");
});

test("labels that the agent could read are refused", async () => {
  const box = await scene({ procedure: { ...PROCEDURE, allow: ["read"] }, files: FILES });
  expect(await box.pawl("eval", ...EVAL)).toMatchObject({
    code: 2,
    err: expect.stringContaining("could find labels in labels.csv"),
  });
});

test("a procedure that commits is refused", async () => {
  const box = await scene({ procedure: { ...PROCEDURE, commit: true }, files: FILES });
  expect(await box.pawl("eval", ...EVAL)).toMatchObject({ code: 2, err: expect.stringContaining("Take `commit` out") });
});
