import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { onHook as claude } from "../../src/hosts/claude/hooks.js";
import { onHook as codex } from "../../src/hosts/codex/hooks.js";
import { toReport as codexReport } from "../../src/hosts/codex/tools.js";
import { onHook as gemini } from "../../src/hosts/gemini/hooks.js";
import { CallRelay } from "../../src/mcp/gateway/relay.js";
import { parseExact } from "../../src/protocol/exact-json.js";
import { runTool } from "../../src/runner/builtin/fallback-tools.js";
import { LOCAL_TOOLS } from "../../src/runner/builtin/local-tools.js";
import { guarded, rig } from "../support/rig.js";
import { scene } from "../support/scene.js";

/** The adapters and the engine together, on payloads of the shapes that the real hosts send. */

const QUOTING = "row 1\n... [5120 characters truncated] ...\nrow 276\n";

async function hooked(adapter, more = {}) {
  const run = rig(guarded(), more);
  await run.working("a");
  const relay = new CallRelay();
  const port = { gate: run.run.handle, relay, agent: "a", memory: relay.memory };
  const common = { session_id: "a", transcript_path: "/none", cwd: "/repo", tool_use_id: "1" };
  return { run, hook: (hook_event_name, fields) => adapter({ hook_event_name, ...common, ...fields }, port) };
}

async function verdict(adapter, tool_name, tool_input, tool_response) {
  const { run, hook } = await hooked(adapter);
  const [before, after] = adapter === gemini ? ["BeforeTool", "AfterTool"] : ["PreToolUse", "PostToolUse"];
  await hook(before, { tool_name, tool_input });
  await hook(after, { tool_name, tool_input, tool_response });
  return run.events("result_accepted").length > 0 ? "evidence" : run.events("result_rejected")[0].why;
}

const file = (more) => ({ type: "text", file: { content: "a", numLines: 5, startLine: 1, totalLines: 5, ...more } });
const found = (more) => ({ mode: "content", numFiles: 0, filenames: [], content: "1:a", numLines: 1, ...more });
const NOTE =
  "\n\n[WebFetch note: the answer above covers only characters 0 to 9; the final 20 were not read — read on.]";

test.for([
  ["cut", "Read", {}, file({ truncatedByTokenCap: true })],
  ["cut", "Read", {}, file({ totalLines: 3000 })],
  ["cut", "Read", { offset: 10 }, file({ startLine: 10, totalLines: 3000 })],
  ["evidence", "Read", { offset: 10, limit: 5 }, file({ startLine: 10, totalLines: 3000 })],
  ["evidence", "Read", { offset: 10 }, file({ startLine: 10, totalLines: 14 })],
  ["evidence", "Read", {}, file({ content: QUOTING })],
  ["cut", "Grep", {}, found({ appliedLimit: 250 })],
  ["evidence", "Grep", { head_limit: 5 }, found({ appliedLimit: 5 })],
  ["cut", "Grep", { head_limit: 0 }, found({ content: "x".repeat(20_001) })],
  ["cut", "Grep", {}, found({ content: "a.js:2:[Omitted long matching line]" })],
  ["cut", "Glob", {}, { filenames: ["a"], truncated: true }],
  ["evidence", "Glob", {}, { filenames: ["a"], truncated: false }],
  ["cut", "WebFetch", {}, { result: `A summary.${NOTE}` }],
  ["evidence", "WebFetch", {}, { result: "A summary." }],
  ["evidence", "Bash", { command: "make" }, { stdout: QUOTING, stderr: "" }],
  ["cut", "mcp__theirs__list", {}, [{ type: "text", text: "x".repeat(60_000) }]],
  [
    "cut",
    "mcp__theirs__get",
    {},
    [{ type: "text", text: "[Resource from theirs at f://a] Binary content (application/pdf, 9 bytes) saved to /x" }],
  ],
])("claude %#: %s for %s %j", async ([expected, name, input, response]) => {
  expect(await verdict(claude, name, { file_path: "/repo/a", ...input }, response)).toBe(expected);
});

const read = (returnDisplay, llmContent = "a") => ({ llmContent, returnDisplay });
const LIMITED = { llmContent: 'Found 9 matches for pattern "a" (results limited to 9 matches for performance):\n---' };

test.for([
  ["cut", "read_file", {}, read("Read lines 1-2000 of 3001 from a")],
  ["cut", "read_file", { start_line: 10 }, read("Read lines 10-2009 of 3001 from a")],
  ["evidence", "read_file", { start_line: 10, end_line: 15 }, read("Read lines 10-15 of 3001 from a")],
  ["evidence", "read_file", { start_line: 2001 }, read("Read lines 2001-3001 of 3001 from a")],
  ["cut", "read_file", {}, read("Read all 4 lines from a (some lines were shortened)")],
  ["cut", "read_file", {}, read("Skipped binary file: a")],
  ["cut", "read_file", {}, read("", "é".repeat(33_000))],
  ["evidence", "read_file", {}, read("", QUOTING)],
  ["cut", "grep_search", {}, LIMITED],
  ["evidence", "grep_search", { total_max_matches: 9 }, LIMITED],
  ["cut", "grep_search", {}, { llmContent: `Found 1 match:\nL2: ${"x".repeat(2000)}... [truncated]\n---` }],
  ["cut", "web_fetch", {}, { llmContent: "A page.\n\n... [Content truncated due to size limit] ..." }],
  ["cut", "run_shell_command", { command: "make" }, { llmContent: `Output: ${"x".repeat(70_000)}` }],
])("gemini %#: %s for %s %j", async ([expected, name, input, response]) => {
  expect(await verdict(gemini, name, { file_path: "a", ...input }, response)).toBe(expected);
});

test("gemini: a result too long to carry Pawl's note is replaced by it", async () => {
  const { hook } = await hooked(gemini);
  const call = { tool_name: "read_file", tool_input: { file_path: "a" } };
  await hook("BeforeTool", call);
  expect(await hook("AfterTool", { ...call, tool_response: read("", "x".repeat(70_000)) })).toEqual({
    decision: "deny",
    reason: expect.stringMatching(/not evidence.*ask for less/s),
  });
});

const SPLIT = `${"x".repeat(200)}…4823 tokens truncated…${"y".repeat(200)}`;

test.for([
  ["cut", "Bash", `Warning: truncated output (original token count: 14823)\nTotal output lines: 600\n\n${SPLIT}`],
  ["cut", "Bash", SPLIT],
  ["cut", "Bash", `${"x".repeat(2 ** 19)}\n... 960314 bytes omitted ...\n${"y".repeat(2 ** 19)}`],
  [undefined, "Bash", `${SPLIT}\n${QUOTING.repeat(9)}`],
  ["cut", "mcp__theirs__list", { content: [{ type: "text", text: "x".repeat(45_000) }] }],
  [undefined, "mcp__pawl__read", { content: [{ type: "text", text: QUOTING }] }],
])("codex %#: %s for %s", ([outcome, name, response]) => {
  const report = codexReport(name, response, 0);
  expect([report.outcome, report.whole]).toEqual([outcome, outcome ? undefined : true]);
});

test("the built-in tools say whether a result is whole, also where Codex borrows them", async () => {
  const files = { "quoting.txt": QUOTING, "long.txt": "x".repeat(60_000), "huge/a.log": "a\n".repeat(2_600_000) };
  const box = await scene({ files: { ...files, "art/a.png": Buffer.alloc(5_100_000, Buffer.from([0x89, 0])) } });
  const run = (tool, args) => LOCAL_TOOLS[tool].run(args, { workspace: box.work });
  expect(await run("read", { path: "quoting.txt" })).toEqual({ result: QUOTING, whole: true });
  expect(await run("search", { path: "huge", pattern: "a" })).toMatchObject({ outcome: "cut" });
  expect(await run("search", { path: "art", pattern: "a" })).toEqual({ result: "no matches", whole: true });
  await expect(run("read", { path: "art/a.png" })).rejects.toThrow("art/a.png is not a text file");
  const lent = await runTool("read", { path: "long.txt" }, box.work);
  expect(codexReport("mcp__pawl__read", lent, undefined, 500_000).outcome).toBe("cut");
});

test.for([
  ["read", { path: "a [1].md" }],
  ["shell", { command: 'cat "a [1].md"' }],
])(
  "with no word from the reporter, %s of a marker on its own line counts only if the file is so",
  async ([tool, args]) => {
    const isEvidence = async (onDisk) => {
      const digest = createHash("sha256").update(onDisk).digest("base64url").slice(0, 22);
      const hash = ({ globs }) => (globs[0] === "a \\[1\\].md" ? { "a [1].md": digest } : {});
      return (await (await rig(guarded(), { jobs: { hash } }).working()).call(tool, args, QUOTING)).ok;
    };
    expect([await isEvidence(QUOTING), await isEvidence("row 1\nrow 2\nrow 276\n")]).toEqual([true, false]);
  },
);

test.for([
  ["claude", claude, "PreToolUse", { tool_name: "mcp__pawl__remove" }],
  ["gemini", gemini, "BeforeTool", { tool_name: "x", mcp_context: { server_name: "pawl", tool_name: "remove" } }],
  ["a script in codex", codex, "PreToolUse", { tool_name: "mcp__pawl__remove", tool_use_id: "exec-1" }],
])("%s may have rounded a long id, so the call is turned back", async ([, adapter, event, call]) => {
  const { hook } = await hooked(adapter);
  const answer = async (tool_input) => JSON.stringify(await hook(event, { ...call, tool_input }));
  expect(await answer({ ids: [1234567890123456800] })).toMatch(/deny.*`ids.0` \(1234567890123456800\).*as text/);
  expect(await answer({ id: "1234567890123456789", wei: 1e18, small: Number.MAX_SAFE_INTEGER })).toBe("{}");
});

test("codex keeps a long id, and so does its adapter", async () => {
  const { run, hook } = await hooked(codex);
  const tool_input = parseExact('{"id":1234567890123456789}');
  expect(await hook("PreToolUse", { tool_name: "mcp__theirs__remove", tool_input })).toEqual({});
  expect(String(run.events("call_admitted")[0].args.id)).toBe("1234567890123456789");
});

test("gemini: the third cut reply in a row ends the turn, and frees the item unfinished", async () => {
  const { run, hook } = await hooked(gemini);
  const reply = async (finishReason) => {
    await hook("BeforeModel");
    await hook("AfterModel", { llm_response: { candidates: [{ finishReason }] } });
    return hook("AfterAgent", { prompt_response: "The findings are" });
  };
  expect([await reply("MAX_TOKENS"), await reply("SAFETY"), await reply("MAX_TOKENS")]).toMatchObject([
    { decision: "deny" },
    { decision: "deny" },
    { continue: false },
  ]);
  expect([run.item().status, run.item().inState.stops]).toEqual(["pending", 0]);
});
