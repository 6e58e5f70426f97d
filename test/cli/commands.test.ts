import { expect, test } from "vitest";
import { parse } from "yaml";
import { listExamples } from "../../src/demo/examples.js";
import { guarded } from "../support/rig.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";
import { sample } from "../support/size.js";

test("init saves the flags as the procedure that they stand for, and never overwrites", async () => {
  const box = await scene({ files: { "files.txt": "a.js\n" } });
  const flags = ["--items", "files.txt", "--do", "Migrate {{item.value}}: use the new API", "--until", "npm test"];
  expect((await box.pawl("init", ...flags)).code).toBe(0);
  expect(parse(box.read("procedure.yaml"))).toEqual({
    pawl: 1,
    name: "migrate",
    items: { from: "files.txt" },
    states: {
      work: { do: flags[3], allow: ["*"], next: [{ on: "stop", to: "done", require: [{ command: "npm test" }] }] },
      done: { end: "done" },
    },
  });
  expect((await api(await box.json("start")).send("brief")).message).toContain("Migrate a.js: use the new API");
  expect((await box.pawl("start")).out).toMatch(/Limits +each item: calls 2000, refusals 20, stops 5/);
  expect(await box.pawl("init", ...flags)).toMatchObject({ code: 2, err: expect.stringMatching(/already exists/) });
});

test("init offers every example, and each copy opens with its server", async () => {
  const box = await scene();
  const { out } = await box.pawl("init");
  expect(listExamples().map(({ name }) => name)).toEqual(
    expect.arrayContaining(["bug-fix", "month-end-close", "sales-analysis"]),
  );
  for (const { name } of listExamples()) expect(out).toContain(name);
  for (const { name } of sample(3, listExamples())) {
    await box.pawl("init", name);
    expect(await box.pawl("start", name, "--judge", "ollama/unused"), name).toMatchObject({ code: 0, err: "" });
  }
});

test("bad usage and bad input exit 2 with the cause, and make no run", async () => {
  const typo = { states: { work: { do: "{{item.vlaue}}", next: [{ to: "done" }] }, done: { end: "done" } } };
  const broken = guarded([], { servers: { shop: { command: "node", args: ["missing.js"] } } });
  const files = {
    "a.txt": "a\n",
    "twice.txt": "a\nb\na\n",
    "typo.yaml": JSON.stringify({ pawl: 1, name: "t", ...typo }),
    "server.yaml": JSON.stringify({ pawl: 1, name: "t", ...broken }),
  };
  const box = await scene({ files });
  const quick = ["run", "--do", "x", "--until", "true"];
  const cases = [
    [["run"], /no procedure.yaml here/],
    [["run", "nope.yaml"], /nope.yaml does not exist/],
    [
      ["start", "typo.yaml", "--items", "a.txt"],
      /^typo.yaml:1:\d+: no item has a column "vlaue".*did you mean "value"/s,
    ],
    [["run", "server.yaml", "--agent", "ollama/x"], /server "shop" could not be started.*Cannot find module/s],
    [["run", "--until", "true"], /--until needs --do/],
    [["run", "--do", "x", "--until", "test -f {{item.value}}"], /PAWL_ITEM_VALUE/],
    [[...quick, "--items", "twice.txt"], /twice.txt.*"a"/],
    [[...quick, "--max=3"], /unknown option '--max=3'/],
    [[...quick, "--fresh", "many"], /whole number/],
    [[...quick, "--out", "no/such/r.csv"], /can't be written/],
    [[...quick, "--out", "r.pdf"], /ends in .csv/],
    [quick, /claude is not on the PATH/],
    [[...quick, "--agent-bin", "./a.txt"], /a.txt is not a program/],
    [[...quick, "--agent", "cladue"], /unknown agent/],
    [[...quick, "--agent", "anthropic/x"], /set ANTHROPIC_API_KEY/],
    [[...quick, "--agent", "openai/x"], /set OPENAI_API_KEY/],
    [[...quick, "--agent", "google/x"], /GEMINI_API_KEY/],
    [[...quick, "--agent", "openai-compatible/x"], /--base-url/],
    [[...quick, "--agent", "antropic/x"], /did you mean "anthropic"/],
    [["stauts"], /Did you mean status/],
    [["status", "nope"], /no run "nope"/],
    [["status"], /no runs yet/],
  ];
  for (const [args, cause] of cases)
    expect(await box.pawl(...args), args.join(" ")).toMatchObject({ code: 2, err: expect.stringMatching(cause) });
});

test("a person settles waiting items, is told of them by --notify, and can't be an agent's shell", async () => {
  const box = await scene({
    procedure: guarded([], { items: { from: "keys" }, tools: { pay: { require: [{ approval: "Pay {{args.n}}?" }] } } }),
    files: { keys: "A\nB\nC\nD\nE" },
  });
  const access = await box.json("start", "--notify", 'echo "$PAWL_KEY $PAWL_EVENT $PAWL_MESSAGE" >> told');
  const agent = api(access);
  await agent.send("brief");
  await agent.call("pay", { n: 1 });
  await agent.call("pay", { n: 2 });
  await agent.send("ask", { id: "q", text: "Which one?" });
  await expect
    .poll(() => box.read("told").trim().split("\n").sort(), EVENTUALLY)
    .toEqual(["A approval Pay 1?", "B approval Pay 2?", "C question Which one?"]);
  expect((await box.pawl("status")).out).toMatch(
    /A: waiting.*asks: Pay 1\?.*"n":1.*pawl approve A --run.*pawl answer C TEXT/s,
  );

  box.env.PAWL_AGENT_OF = box.env.PAWL_HOME;
  expect(await box.pawl("approve", "A")).toMatchObject({ code: 2, err: expect.stringMatching(/for a person/) });
  delete box.env.PAWL_AGENT_OF;
  expect(await box.pawl("approve", "Z")).toMatchObject({ code: 2, err: expect.stringMatching(/no item "Z"/) });
  expect(await box.pawl("approve", "D")).toMatchObject({ code: 2, err: expect.stringMatching(/not waiting/) });
  for (const args of [
    ["approve", "A", "--run", access.run],
    ["reject", "B", "too", "much"],
    ["answer", "C", "The first."],
    ["skip", "D"],
    ["abort", "E"],
    ["retry", "E"],
  ]) {
    expect((await box.pawl(...args)).code, args.join(" ")).toBe(0);
  }
  expect((await box.json("results")).map(({ status }) => status)).toEqual([
    "pending",
    "pending",
    "pending",
    "skipped",
    "pending",
  ]);
  expect((await box.json("log")).filter(({ type }) => type === "person_acted").map(({ act }) => act)).toEqual([
    "approve",
    "reject",
    "answer",
    "skip",
    "abort",
    "retry",
  ]);

  await box.pawl("abort");
  expect([(await box.json("status")).status, (await agent.send("stop")).ok]).toEqual(["incomplete", true]);
  expect(await box.json("resume")).toEqual(access);
  expect((await agent.send("brief")).message).toMatch(/call pay with exactly {"n":1}/);
});

test("the demo shows each shortcut landing and then refused, and says that its agent is scripted", async () => {
  const box = await scene();
  const { scenes } = await box.json("demo");
  expect(scenes.map((one) => [one.without.figures, one.with.figures])).toEqual([
    [
      { decided: 7, "looked up first": 5, "right by the policy": 4 },
      { decided: 12, "looked up first": 12, "right by the policy": 12 },
    ],
    [{ "reported as lost": 800 }, { "reported as lost": 60 }],
  ]);
  const { code, out } = await box.pawl("demo");
  expect([code, out]).toEqual([
    0,
    expect.stringMatching(/^The agent in this demo is scripted.*pawl run --agent claude\n$/s),
  ]);
  expect((await box.pawl("status")).err).toMatch(/no runs yet/);
});
