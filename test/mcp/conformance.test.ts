import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/sandbox.js";
import { api, scene } from "../support/scene.js";
import { open, upstream } from "./support.js";

const MODULES = join(ROOT, "test/mcp/node_modules");
const TOOL = join(MODULES, "@modelcontextprotocol/conformance/dist/index.js");
/** The tool needs Node 22. This folder's package brings it on Linux. */
const OWN_NODE = join(MODULES, `node-${process.platform}-${process.arch}/bin/node`);
const NODE = existsSync(OWN_NODE) ? OWN_NODE : process.execPath;

/** The tool can't send a token, so this adds it. Any Host or Origin but its own reaches the daemon as it was sent. */
async function withToken({ url, token }) {
  const target = new URL(`${url}/mcp`);
  const proxy = createServer((incoming, outgoing) => {
    const own = `127.0.0.1:${proxy.address().port}`;
    const headers = Object.fromEntries(
      Object.entries(incoming.headers).map(([name, value]) => [name, value.replace(own, target.host)]),
    );
    const onward = request(target, {
      method: incoming.method,
      headers: { ...headers, authorization: `Bearer ${token}` },
    });
    onward.on("response", (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)));
    onward.on("error", () => outgoing.destroy());
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

/** Every check of every scenario, as `scenario check: STATUS`. */
async function conformance(box, url, name) {
  const folder = join(box.root, name);
  const { err } = await box.spawn(NODE, [TOOL, "server", "--url", url, "--suite", "all", "-o", folder]).done;
  if (!existsSync(folder)) throw new Error(`the conformance tool, which needs Node 22, did not run: ${err}`);
  return readdirSync(folder)
    .flatMap((scenario) =>
      JSON.parse(readFileSync(join(folder, scenario, "checks.json"), "utf8"))
        .filter(({ status }) => status !== "INFO")
        .map(({ id, status }) => `${scenario.replace(/-\d{4}-\d\d-\d\dT.*/, "")} ${id}: ${status}`),
    )
    .sort();
}

test("the conformance tool gives the same results through the gateway as against the server behind it", async () => {
  const box = await scene();
  const { spec } = await upstream(box, "http", "2025");
  const direct = await conformance(box, spec.url, "direct");
  expect(direct.filter((check) => check.endsWith("FAILURE"))).toEqual([]);
  expect(direct.length).toBeGreaterThan(40);

  box.write({ "procedure.yaml": open({ s: spec }) });
  const access = await box.json("start");
  await api(access, "mcp").send("brief");
  expect(await conformance(box, await withToken(access), "proxied")).toEqual(direct);
});
