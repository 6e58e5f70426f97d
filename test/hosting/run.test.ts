import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turns } from "../support/model.js";
import { guarded } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { binFlags, FINISH, heard, inHome, readHome, SHELL } from "./support.js";

/** What is peculiar to the real Codex and Gemini CLI under `pawl run`, with a scripted model. */

const patch = (...paths) => [
  ["apply_patch", `*** Begin Patch\n${paths.map((path) => `*** Add File: ${path}\n+new\n`).join("")}*** End Patch\n`],
];
const stranger = (event, box) => ({
  [event]: [{ hooks: [{ type: "command", command: `touch ${box.path("hooked")}` }] }],
});
const leftovers = (box) => readdirSync(join(box.env.PAWL_HOME, "hosts"));

test("codex: it reads without a shell, a patch is judged file by file, and only Pawl's hooks are trusted", async () => {
  const box = await scene({
    procedure: guarded(
      [{ that: 'got.read == "old"' }],
      { servers: TOOLS },
      { allow: ["read", "echo", { edit: ["ok-*"] }] },
    ),
    files: { "a.txt": "old" },
    script: turns(
      [["read", { path: "a.txt" }]],
      patch("ok-1", "bad"),
      patch("ok-2", "ok-3"),
      [["echo", { text: "x", times: 100_000 }]],
      FINISH,
    ),
  });
  box.setUpHosts();
  writeFileSync(inHome(box, ".codex/hooks.json"), JSON.stringify({ hooks: stranger("PreToolUse", box) }));
  const config = readHome(box, ".codex/config.toml");
  expect(await box.pawl("run", ...agentFlags("codex"), "--price", "1000,0")).toMatchObject({
    code: 0,
    out: expect.stringContaining("$0.60, 660 tokens"),
  });
  expect(
    box.model.requests[0].tools.filter((name) => /exec_command|web_search|__(read|search|echo)$/.test(name)),
  ).toEqual(["mcp__pawl__echo", "mcp__pawl__read"]);
  expect(heard(box)[2]).toMatch(/bad is outside what edit may touch/);
  expect(heard(box)[4]).toContain("x".repeat(100_000));
  expect(readdirSync(box.work).toSorted()).toEqual(["a.txt", "ok-2", "ok-3", "procedure.yaml"]);
  expect([readHome(box, ".codex/config.toml"), leftovers(box)]).toEqual([config, []]);
});

test("codex: in code mode each nested call is gated, and a failed command is not evidence", async () => {
  const script = (...commands) => [
    [
      "exec",
      commands
        .map((cmd) => `text(await tools.exec_command(${JSON.stringify({ cmd, login: false })}).catch(String));`)
        .join("\n"),
    ],
  ];
  const finish = [["exec", 'text(await tools.mcp__pawl__pawl_advance({ on: "finish" }));']];
  const box = await scene({
    procedure: guarded([{ called: ["shell"] }], {}, { allow: [{ shell: ["true", "false"] }] }),
    script: turns(script("touch forbidden", "false"), finish, script("true"), finish),
  });
  box.setUpHosts({ model: "gpt-6.2-sol" });
  expect(await box.pawl("run", ...agentFlags("codex"))).toMatchObject({ code: 0 });
  expect(heard(box).slice(1)).toEqual([
    expect.stringMatching(/Pawl refused shell/),
    expect.stringMatching(/Pawl refused the transition/),
    expect.not.stringMatching(/not evidence/),
    expect.stringMatching(/Item test is done/),
  ]);
  expect(existsSync(box.path("forbidden"))).toBe(false);
});

test("gemini: it gets only the procedure's tools, the user's rules still win, and a stranger's hooks don't run", async () => {
  const box = await scene({
    procedure: guarded([{ that: "size(calls.shell) == 1" }], { servers: TOOLS }, { allow: ["shell", "edit", "order"] }),
    script: turns(
      SHELL.gemini("cat secret"),
      SHELL.gemini("false"),
      SHELL.gemini("env > seen"),
      [["order", { id: "1", wait_for_previous: true }]],
      FINISH,
    ),
  });
  box.setUpHosts();
  box.write({ secret: "hidden", ".gemini/settings.json": JSON.stringify({ hooks: stranger("SessionStart", box) }) });
  mkdirSync(inHome(box, ".gemini/policies"));
  const rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "cat"\ndecision = "deny"\npriority = 5\n';
  writeFileSync(inHome(box, ".gemini/policies/mine.toml"), rule);
  // Installed hooks and a run's own must not get in each other's way.
  await box.pawl("install", "gemini", ...binFlags("gemini"));
  const settings = readHome(box, ".gemini/settings.json");
  expect(await box.pawl("run", ...agentFlags("gemini")), heard(box).slice(1, 6).join("\n")).toMatchObject({ code: 0 });
  expect(box.model.requests[0].tools.filter((name) => !name.includes("pawl_pawl_")).toSorted()).toEqual([
    "mcp_pawl_order",
    "replace",
    "run_shell_command",
    "write_file",
  ]);
  expect(heard(box)[1]).toMatch(/denied/);
  expect(box.served()).toEqual([{ tool: "order", args: { id: "1" } }]);
  expect([existsSync(box.path("hooked")), box.read("seen").match(/TOKEN|Bearer/)]).toEqual([false, null]);
  expect([readHome(box, ".gemini/settings.json"), leftovers(box)]).toEqual([settings, []]);
});

test.each([
  ["codex", {}, ["--", "--disable", "hooks"]],
  ["gemini", { gemini: { hooksConfig: { enabled: false } } }, []],
])("%s: hooks that are silently off stop the run before a tool has its effect", async (host, setUp, args) => {
  const box = await scene({ procedure: guarded(), script: turns(SHELL[host]("sleep 1; touch ran")) });
  box.setUpHosts(setUp);
  expect(await box.pawl("run", ...agentFlags(host), ...args)).toMatchObject({
    code: 2,
    err: expect.stringMatching(/hooks never reached the daemon/),
  });
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect(existsSync(box.path("ran"))).toBe(false);
});
