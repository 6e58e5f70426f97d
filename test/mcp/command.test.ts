import { join } from "node:path";
import { expect, test } from "vitest";
import { review } from "../support/rig.js";
import { PAWL, ROOT } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { onStdio } from "./support.js";

const FILESYSTEM = join(ROOT, "test/mcp/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");

test("a client's config opens a run once, and carries on with it however the client or the daemon ended", async () => {
  const box = await scene({ procedure: { servers: TOOLS, ...review() }, files: { "ids.csv": "id\nA\n" } });
  const args = ["procedure.yaml", "--items", "ids.csv"];
  const [first, spare] = await Promise.all([onStdio(box, args), onStdio(box, args)]);
  expect((await first.call("order", { id: "A" })).text).toMatch(/"total":10.*working under Pawl/s);
  await spare.client.close();
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  expect((await first.call("delivery", { id: "A" })).text).toContain('state "decide"');
  await first.client.close();
  const { run, counts } = await box.json("status");
  expect(counts).toMatchObject({ active: 0, pending: 1 });

  const second = await onStdio(box, [...args, "--again"]);
  expect((await second.call("pawl_status")).text).toContain('Item A, state "decide"');
  expect((await second.call("decide", { id: "A" })).text).toContain("Item A is done");
  expect((await box.pawl("mcp", ...args)).err).toMatch(new RegExp(`${run}.*no stop gate.*has finished`, "s"));
  expect((await box.pawl("mcp", ...args, "--again")).err).toMatch(new RegExp(`Serving run (?!${run})`));
  expect(box.served().map(({ tool }) => tool)).toEqual(["order", "delivery", "decide"]);
});

test("bad usage is an error, and a bad line gets one without ending the connection", async () => {
  const box = await scene({ procedure: { servers: TOOLS, ...review() }, files: { "ids.csv": "id\nA\n" } });
  for (const [args, cause] of [
    [[], /no runs yet/],
    [["missing.yaml"], /missing.yaml does not exist/],
    [["some-run", "--items", "ids.csv"], /go with a procedure file/],
  ])
    expect(await box.pawl("mcp", ...args)).toMatchObject({ code: 2, out: "", err: expect.stringMatching(cause) });

  const { child, done } = box.spawn(process.execPath, [PAWL, "mcp", "--items", "ids.csv"], { stdio: "pipe" });
  const status = { jsonrpc: "2.0", id: 7, method: "tools/call", params: { name: "pawl_status" } };
  child.stdin.end(`nonsense\n\n${JSON.stringify(status)}\r\n`);
  const { code, out } = await done;
  expect([code, ...out.trim().split("\n").map(JSON.parse)]).toMatchObject([
    0,
    { id: null, error: { code: -32700 } },
    { id: 7, result: { content: [{ text: expect.stringContaining("Item A") }] } },
  ]);
});

test("the reference filesystem server works through it, and a client's roots don't widen it", async () => {
  const box = await scene({
    files: { "notes/a.txt": "first", "notes/b.txt": "second", "private.txt": "mine", "list.txt": "a.txt\n" },
    procedure: {
      items: { from: "list.txt" },
      servers: { fs: { command: "node", args: [FILESYSTEM, "notes"] } },
      tools: { write_file: { bind: { path: "item.value" } } },
      states: {
        read: {
          do: "Read.",
          allow: ["read_text_file"],
          next: [{ to: "write", require: [{ called: ["read_text_file"] }] }],
        },
        write: { do: "Write.", allow: ["write_file"], next: [{ to: "done", require: [{ called: ["write_file"] }] }] },
        done: { end: "done" },
      },
    },
  });
  const { client, call } = await onStdio(box, ["procedure.yaml"], { capabilities: { roots: {} } });
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: `file://${box.work}` }] }));
  const { tools } = await client.listTools();
  expect(tools.slice(0, -4)).toMatchObject([
    { name: "read_text_file", annotations: { readOnlyHint: true }, outputSchema: { type: "object" } },
    { name: "write_file" },
  ]);
  const write = (path) => call("write_file", { path, content: "FIRST" });
  expect((await write("a.txt")).text).toMatch(/Pawl refused/);
  expect((await call("read_text_file", { path: box.path("private.txt") })).text).toMatch(/Access denied/);
  expect((await call("read_text_file", { path: "a.txt" })).structuredContent).toEqual({ content: "first" });
  expect((await write("b.txt")).text).toMatch(/Pawl refused/);
  expect((await write("a.txt")).text).toContain("Item a.txt is done");
  expect([box.read("notes/a.txt"), box.read("notes/b.txt")]).toEqual(["FIRST", "second"]);
});
