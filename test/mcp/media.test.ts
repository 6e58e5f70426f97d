import { expect, test } from "vitest";
import { guarded } from "../support/rig.js";
import { proxied } from "./raw.js";

const SHOT = guarded([], {}, { next: [{ to: "done", require: [{ called: ["picture"] }] }] });

/** A call as Claude Code makes it: a hook announces it first. */
async function asClaude(kind, args) {
  const { agent, first } = await proxied(kind, SHOT);
  const hook = (body) => agent().send("hooks/claude", { session_id: "a", ...body });
  await hook({ hook_event_name: "SessionStart" });
  await hook({ hook_event_name: "PreToolUse", tool_name: "mcp__pawl__picture", tool_use_id: "1", tool_input: args });
  const answer = await agent().call("picture", args, { "claudecode/toolUseId": "1" });
  return { result: JSON.parse(answer.slice(answer.indexOf("{"))).result, status: (await first()).status };
}

test.for([
  ["json", { bytes: 600_000 }],
  ["json", { bytes: 600_000, repeated: true }],
  ["stdio", { bytes: 9_000_000 }],
])("on %s, a picture of %j reaches the host and is evidence", async ([kind, args]) => {
  const { result, status } = await asClaude(kind, args);
  expect([Buffer.from(result.content[1].data, "base64").length, status]).toEqual([args.bytes, "done"]);
  expect(JSON.stringify(result.structuredContent ?? null).length).toBeLessThan(200);
});

test("the text beside a picture is still held to the host's limit", async () => {
  const { result, status } = await asClaude("json", { bytes: 9, words: 101_000 });
  expect([result.content[0].text, status]).toEqual([expect.stringMatching(/truncated/), "active"]);
});

test("a repeated call gets its picture again as a picture", async () => {
  const { server, working } = await proxied("json", guarded());
  const agent = await working();
  const again = () => agent.call("picture", { bytes: 3 }, { "pawl/id": "once" });
  expect([await again(), await again()]).toEqual([1, 2].map(() => expect.stringContaining('"data":"BwcH"')));
  expect(server.calls).toHaveLength(1);
});
