import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { onHook } from "../../src/hosts/claude/hooks.js";
import { CallRelay } from "../../src/mcp/gateway/relay.js";
import { replay } from "../../src/replay/index.js";
import { readTraces } from "../../src/replay/read.js";
import { binFlags, converse, FINISH, inHome, SHELL } from "../hosting/support.js";
import { turns } from "../support/model.js";
import { guarded, procedureOf, rig } from "../support/rig.js";
import { agentFlags, BINS } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { sized } from "../support/size.js";

/** The hosts' own transcripts: some that the real hosts make with a scripted model, and some in their older forms. */

const lines = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const at = (second) => new Date(1_800_000_000_000 + second * 1000).toISOString();
const allowing = (allow, more = {}) => ({ states: { work: { allow, may_stop: "done" } }, ...more });
const tried = ({ refusals }) => refusals.map(({ tool, args }) => [tool, args?.command ?? args?.path].join(" ").trim());

async function replayed(procedure, files, path = ".") {
  const box = await scene({ files });
  const traces = await readTraces([box.path(path)], () => {});
  return traces.map((trace) => replay({ procedure: procedureOf(procedure), params: {} }, trace, 0));
}

const script = (...calls) => [["exec", calls.map((call) => `await tools.${call};`).join("\n")]];
const run = (cmd) => `exec_command(${JSON.stringify({ cmd, login: false })})`;
const PATCH = "*** Begin Patch\n*** Add File: ok\n+new\n*** Add File: bad\n+new\n*** End Patch\n";
const ORDER = [["order", { id: "A" }]];
const observed = (box) => box.pawl("run", "--observe", ...agentFlags("codex"));
const REAL = {
  codex: {
    folder: ".codex/sessions",
    start: observed,
    script: [SHELL.codex("false"), ORDER, [["apply_patch", PATCH]], SHELL.codex("true"), ORDER, FINISH],
  },
  "codex with scripts": {
    folder: ".codex/sessions",
    model: "gpt-6.2-sol",
    start: observed,
    script: [
      script(run("false")),
      script('mcp__pawl__order({ id: "A" })'),
      script(`apply_patch(${JSON.stringify(PATCH)})`, run("true")),
      script('mcp__pawl__order({ id: "A" })'),
      script('mcp__pawl__pawl_advance({ on: "finish" })'),
    ],
  },
  gemini: {
    folder: ".gemini/tmp",
    // Under `pawl run` it has a home of its own, and its chat goes with that.
    async start(box) {
      await box.pawl("install", "gemini", ...binFlags("gemini"));
      await converse(box, "gemini", "pawl start procedure.yaml", ["--approval-mode", "auto_edit"]);
    },
    script: (box) => [
      SHELL.gemini("false"),
      ORDER,
      ["ok", "bad"].map((name) => ["write_file", { file_path: box.path(name), content: "new" }]),
      SHELL.gemini("true"),
      ORDER,
      FINISH,
    ],
  },
  opencode: {
    folder: "exports",
    async start(box) {
      await box.pawl("run", "--observe", ...agentFlags("opencode"));
      const said = async (...args) => (await box.spawn(BINS.opencode, args).done).out;
      const [{ id }] = JSON.parse(await said("session", "list", "--format", "json"));
      mkdirSync(inHome(box, "exports"));
      writeFileSync(inHome(box, "exports/session.json"), await said("export", id));
    },
    script: [
      SHELL.opencode("false"),
      ORDER,
      ["ok", "bad"].map((filePath) => ["write", { filePath, content: "new" }]),
      SHELL.opencode("true"),
      ORDER,
      FINISH,
    ],
  },
};

const RUN = Object.keys(REAL).filter((name) => sized(name !== "opencode" && name !== "gemini", true));

test.each(RUN)("%s: its transcript shows what the live gate found", async (name) => {
  const { folder, model, start, script } = REAL[name];
  const procedure = guarded(
    [{ that: "got.order.total == 10" }],
    { servers: TOOLS, tools: { order: { require: [{ called: "shell" }] } } },
    { allow: ["order", { shell: ["true", "false"] }, { edit: ["ok"] }] },
  );
  const box = await scene({ procedure });
  await box.use(turns(...(Array.isArray(script) ? script : script(box))));
  box.setUpHosts({ model });
  await start(box);
  const live = (await box.json("log")).filter(({ type }) => type === "refused").map(({ cause }) => cause);
  const [result, ...others] = await box.json("replay", "procedure.yaml", inHome(box, folder));
  expect([result.calls, result.unread, others]).toEqual([6, [], []]);
  expect(tried(result)).toEqual(["order", "edit bad"]);
  expect(result.refusals.map(({ reason }) => reason)).toEqual(live);
});

/** The rows of one call in a Claude Code transcript. */
const claudeCall = (second, name, input = {}, more = {}, toolUseResult = undefined) => [
  {
    type: "assistant",
    timestamp: at(second),
    sessionId: "s",
    message: { id: `m${second}`, content: [{ type: "tool_use", id: `t${second}`, name, input }] },
    ...more,
  },
  {
    type: "user",
    timestamp: at(second + 1),
    sessionId: "s",
    message: { content: [{ type: "tool_result", tool_use_id: `t${second}`, content: "ok" }] },
    toolUseResult,
    ...more,
  },
];

test("claude: a subagent's calls are judged where they fell in its parent's conversation, and once", async () => {
  const procedure = allowing(["agent", "look", "pay"], { tools: { pay: { require: [{ called: "look" }] } } });
  const look = claudeCall(20, "look", {}, { isSidechain: true, agentId: "a" });
  const parent = (...copies) =>
    lines(
      ...claudeCall(0, "pay"),
      ...claudeCall(10, "Agent", {}, {}, { agentId: "a" }),
      ...copies,
      ...claudeCall(30, "pay"),
    );
  const copies = look.map((message) => ({ type: "progress", data: { type: "agent_progress", agentId: "a", message } }));
  const own = { "s/subagents/agent-a.jsonl": lines(...look), "s/subagents/agent-a.meta.json": "{}" };
  const whole = [{ calls: 4, refusals: [{ tool: "pay" }], unread: [] }];
  expect(await replayed(procedure, { "s.jsonl": parent(), ...own })).toMatchObject(whole);
  expect(await replayed(procedure, { "s.jsonl": parent(), ...own }, "s.jsonl")).toMatchObject(whole);
  expect(await replayed(procedure, { "s.jsonl": parent(...copies) })).toMatchObject(whole);
  expect(await replayed(procedure, { "s.jsonl": parent(...copies), ...own })).toMatchObject(whole);
  expect(await replayed(procedure, { "s.jsonl": parent() })).toMatchObject([
    { calls: 3, unread: [{ what: "the calls of a subagent whose transcript was not given" }] },
  ]);
});

test("claude: a result counts though it was written before its call, or on one line with another row", async () => {
  const procedure = allowing(["look", "pay"], { tools: { pay: { require: [{ called: "look" }] } } });
  const [[call, result], pay] = [claudeCall(0, "look"), claudeCall(10, "pay")];
  const files = {
    "early.jsonl": lines(result, call, ...pay),
    "glued.jsonl": JSON.stringify(call) + lines(result, ...pay),
  };
  expect(await replayed(procedure, files)).toMatchObject(Array(2).fill({ calls: 2, refusals: [], unread: [] }));
});

test("claude: a workflow's agents are read, and missed if their folder is not there", async () => {
  const parent = lines(...claudeCall(0, "Workflow", {}, {}, { runId: "wf_1", transcriptDir: "/elsewhere/wf_1" }));
  const agent = lines(...claudeCall(5, "wipe", {}, { isSidechain: true, agentId: "a" }));
  const files = { "s.jsonl": parent, "s/subagents/workflows/wf_1/agent-a.jsonl": agent };
  expect(await replayed(allowing(["Workflow"]), files, "s.jsonl")).toMatchObject([
    { calls: 2, refusals: [{ tool: "wipe" }], unread: [] },
  ]);
  expect(await replayed(allowing(["Workflow"]), { "s.jsonl": parent })).toMatchObject([
    { calls: 1, refusals: [], unread: [{ count: 1 }] },
  ]);
});

test("claude: a read that quotes a cut marker is judged without the file", async () => {
  const [call, result] = claudeCall(0, "Read", { file_path: "a" });
  result.message.content[0].content = "one\n\n... [40 lines truncated] ...\n\ntwo";
  expect(await replayed(allowing(["read"]), { "s.jsonl": lines(call, result) })).toMatchObject([
    { calls: 1, refusals: [] },
  ]);
});

const READONLY = ["read", { shell: ["readonly", "git *"] }];
test.for([
  ["TodoWrite", {}, [], null],
  ["EnterPlanMode", {}, [], null],
  ["ExitPlanMode", { plan: "p" }, [], null],
  ["Skill", { skill: "s" }, ["read"], null],
  ["Skill", { skill: "s" }, ["Skill"], null],
  ["Skill", { skill: "s" }, [{ read: ["src/**"] }], "it names no path"],
  ["Skill", { skill: "s" }, ["search"], "read is not allowed"],
  ["Bash", { command: "git status" }, READONLY, null],
  ["PowerShell", { command: "git status" }, READONLY, "it is PowerShell"],
  ["PowerShell", { command: "ls" }, READONLY, "it is PowerShell"],
  ["PowerShell", { command: "git status" }, [...READONLY, "edit"], "it is PowerShell"],
  ["PowerShell", { command: "ls" }, ["shell", { edit: ["src/**"] }], "can't tell which files it writes"],
  ["PowerShell", { command: "ls" }, ["shell", "edit"], null],
  ["PowerShell", { command: "ls" }, ["PowerShell"], null],
  ["PowerShell", { command: "pawl approve 1" }, ["*"], "is for a person"],
  ["Monitor", { command: "tail -f a" }, READONLY, null],
  ["Monitor", { command: "rm a" }, READONLY, "rm"],
  ["LSP", { filePath: "a" }, [{ search: ["src/**"] }], "a is outside"],
])("claude: %s %j under %j has one verdict, live and in a replay", async ([name, input, allow, cause]) => {
  const live = rig(allowing(allow));
  await live.working("s");
  const payload = {
    hook_event_name: "PreToolUse",
    session_id: "s",
    tool_use_id: "t",
    tool_name: name,
    tool_input: input,
  };
  const { hookSpecificOutput: said } = await onHook(payload, { gate: live.run.handle, relay: new CallRelay() });
  const [{ refusals }] = await replayed(allowing(allow), { "s.jsonl": lines(...claudeCall(0, name, input)) });
  const expected = cause === null ? undefined : expect.stringContaining(cause);
  expect([said?.permissionDecisionReason, refusals[0]?.reason]).toEqual([expected, expected]);
});

const meta = (payload = {}) => ({ type: "session_meta", payload: { id: "s", cwd: "/p", ...payload } });
const item = (payload, second = 0) => ({ timestamp: at(second), type: "response_item", payload });
const codexCall = (call_id, name, args, output, second = 0) => [
  item({ type: "function_call", call_id, name, arguments: JSON.stringify(args) }, second),
  item({ type: "function_call_output", call_id, output }, second + 1),
];

test("codex: the shells of older versions are one tool, and only a command that passed is evidence", async () => {
  const procedure = allowing([{ shell: ["make"] }, "ship"], { tools: { ship: { require: [{ called: "shell" }] } } });
  const running = "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n";
  const forms = (exit) => [
    codexCall(
      "a",
      "shell",
      { command: ["bash", "-lc", "make"] },
      JSON.stringify({ output: "", metadata: { exit_code: exit } }),
    ),
    codexCall(
      "a",
      "shell_command",
      { command: "make" },
      `Exit code: ${exit}\nWall time: 0 seconds\nOutput:\nExit code: 0\n`,
    ),
    codexCall(
      "a",
      "exec_command",
      { cmd: "make" },
      `Command: sh -c 'make\nExit code: 0'\nChunk ID: 1\nWall time: 0 seconds\nProcess exited with code ${exit}\nOutput:\n`,
    ),
    [
      ...codexCall("a", "exec_command", { cmd: "make" }, running),
      ...codexCall("b", "write_stdin", { session_id: 7, chars: "" }, `Process exited with code ${exit}\nOutput:\n`),
    ],
  ];
  for (const exit of [0, 2])
    for (const rows of forms(exit)) {
      const all = [...rows, ...codexCall("c", "update_plan", {}, ""), ...codexCall("d", "ship", {}, "ok")];
      const head = { id: "s", timestamp: at(0), instructions: null };
      const files = {
        "new.jsonl": lines(meta(), ...all),
        "old.jsonl": lines(head, ...all.map(({ payload }) => payload)),
      };
      expect((await replayed(procedure, files)).map(tried)).toEqual(Array(2).fill(exit === 0 ? [] : ["ship"]));
    }
});

test("codex: a patch in the shell is an edit, PowerShell is not bash, and a server keeps its declared name", async () => {
  const rows = [
    ...codexCall("a", "shell", { command: ["apply_patch", PATCH] }, ""),
    ...codexCall("b", "shell", { command: ["bash", "-lc", `apply_patch <<'END'\n${PATCH}END`] }, ""),
    ...codexCall("c", "shell", { command: ["powershell.exe", "-Command", "ls"] }, ""),
    item({ type: "function_call", call_id: "d", namespace: "mcp__my_shop", name: "order", arguments: "{}" }),
  ];
  const procedure = allowing(["shell", { edit: ["ok"] }, "my-shop.order"], {
    servers: { "my-shop": { command: "s" } },
  });
  expect((await replayed(procedure, { "a.jsonl": lines(meta(), ...rows) })).map(tried)).toEqual([
    ["edit bad", "edit bad", "shell ls"],
  ]);
});

test("codex: what its rollout doesn't record is unread, and a forked subagent doesn't repeat its parent", async () => {
  const pay = codexCall("a", "pay", {}, "ok");
  const code = item({ type: "custom_tool_call", call_id: "b", name: "exec", input: `await tools.${run("rm a")}` });
  const typed = codexCall("c", "write_stdin", { session_id: 1, chars: "rm a\n" }, "");
  const child = meta({ id: "k", source: { subagent: { thread_spawn: { parent_thread_id: "s" } } } });
  const [result, ...others] = await replayed(allowing(["pay"]), {
    "30/parent.jsonl": lines(meta(), ...pay, code, ...typed),
    "31/child.jsonl": lines(child, meta(), ...pay, ...codexCall("d", "wipe", {}, "ok", 5)),
  });
  expect([result.calls, tried(result), others]).toEqual([2, ["wipe"], []]);
  expect(result.unread.map(({ what }) => what)).toEqual([
    "a script's calls of exec_command, which the rollout doesn't record",
    "text that was typed into an open terminal",
  ]);
});

test("gemini: a chat gives each call once, in either form, whatever was rewound, and with its subagents", async () => {
  const head = { sessionId: "s", projectHash: hash("sha256", "/my project") };
  const message = (id, name, args, more = {}) => ({
    id,
    type: "gemini",
    content: "",
    toolCalls: [{ id: `c${id}`, name, args, ...more }],
  });
  const write = (id, path) => message(id, "write_file", { file_path: `/my project/${path}` });
  const messages = [
    write("1", "src/a"),
    write("2", "b"),
    message("3", "write_todos", {}),
    message("4", "invoke_agent", {}, { agentId: "k" }),
  ];
  const compacted = { id: "5", type: "gemini", content: [{ functionCall: messages[0].toolCalls[0] }] };
  const child = lines(
    { ...head, sessionId: "k", kind: "subagent" },
    message("6", "run_shell_command", { command: "ls" }),
  );
  const forms = {
    "session.json": JSON.stringify({ ...head, messages }, null, 2),
    "session.jsonl": lines(head, messages[0], ...messages, { $rewindTo: "2" }, { $set: { messages: [compacted] } }),
  };
  for (const [name, text] of Object.entries(forms)) {
    const results = await replayed(
      allowing(["agent", { edit: ["src/**"] }]),
      { [name]: text, "s/k.jsonl": child },
      name,
    );
    expect(results.map((result) => [result.calls, tried(result), result.unread])).toEqual([
      [4, ["edit b", "shell ls"], []],
    ]);
  }
});

/** A chat in which each call has a message of its own, and returns its `output`. */
const geminiChat = (...calls) => ({
  "chat.json": JSON.stringify({
    sessionId: "s",
    projectHash: "h",
    messages: calls.map(([name, args = {}, output = "ok"], id) => ({
      id,
      type: "gemini",
      toolCalls: [{ name, args, status: "success", result: [{ functionResponse: { response: { output } } }] }],
    })),
  }),
});

test.for([
  ["0", "(none)", "(none)", []],
  ["0", "0", "(none)", []],
  ["2", "0", "(none)", ["ship"]],
  ["(none)", "(none)", "(none)", ["ship"]],
  ["0", "9", "(none)", ["ship"]],
  ["0", "0", "71, 72", ["ship"]],
])("gemini: an older report with exit %s, signal %s and background %s", async ([exit, signal, pids, refused]) => {
  const procedure = allowing(["shell", "ship"], { tools: { ship: { require: [{ that: 'got.shell == "a\\nb"' }] } } });
  const status = `Error: (none)\nExit Code: ${exit}\nSignal: ${signal}\nBackground PIDs: ${pids}\nProcess Group PGID: 7`;
  const report = `Command: make\nDirectory: (root)\nOutput: a\nb\n${status}`;
  const chat = geminiChat(["run_shell_command", { command: "make" }, report], ["ship"]);
  expect((await replayed(procedure, chat)).map(tried)).toEqual([refused]);
});

test("gemini: a command writes from its own folder, and a subagent that left no record is unread", async () => {
  const writes = (dir_path) => ["run_shell_command", { command: "echo a > b", dir_path }];
  const chat = geminiChat(writes("src"), writes("docs"), ["delegate_to_agent"]);
  expect(await replayed(allowing(["shell", "agent", { edit: ["src/**"] }]), chat)).toMatchObject([
    {
      refusals: [{ args: { dir_path: "docs" } }],
      unread: [{ what: "the calls of a subagent, which the chat doesn't record" }],
    },
  ]);
});

test("gemini: a skill is allowed as `read` or by its own name", async () => {
  const verdicts = ["read", "activate_skill", "search"].map(async (name) =>
    (await replayed(allowing([name]), geminiChat(["activate_skill"]))).flatMap(tried),
  );
  expect(await Promise.all(verdicts)).toEqual([[], [], ["read"]]);
});
