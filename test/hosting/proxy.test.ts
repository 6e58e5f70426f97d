import { expect, onTestFinished, test } from "vitest";
import { loopbackExempt } from "../../src/hosts/launch/proxy.js";
import { fetchWith } from "../../src/process/fetch.js";
import { withSettings } from "../claude/sandboxed.js";
import { scriptedModel, turns } from "../support/model.js";
import { behindProxy, companyProxy } from "../support/proxy.js";
import { guarded } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample } from "../support/size.js";
import { FINISH } from "./support.js";

/** Behind a proxy of our own, with a scripted model that only the proxy can reach. */

async function proxy(login) {
  const started = await companyProxy(login);
  onTestFinished(started.close);
  return started;
}

test.for(
  sample(4, [
    ["anthropic/m", "environment"],
    ["claude", "environment"],
    ["claude", "settings"],
    ["codex", "environment"],
    ["gemini", "environment"],
    ["opencode", "environment"],
  ]),
)("%s reaches its model through the proxy in the %s, which sees nothing of loopback", async ([agent, place]) => {
  const { url, seen } = await proxy();
  const procedure = guarded([{ called: ["echo"] }], { servers: TOOLS });
  const box = await scene({ procedure, script: turns([["echo", { text: "a" }]], FINISH) });
  box.useModel({ url: behindProxy(box.model.url, "model") });
  box.setUpHosts();
  const env = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: "intranet.example" };
  if (place === "settings") withSettings(box, { env });
  else Object.assign(box.env, env);
  expect(await box.pawl("run", ...agentFlags(agent))).toMatchObject({ code: 0 });
  expect(seen.filter((host) => /^(model\.test|127|localhost)/.test(host)).map((host) => host.split(":")[0])).toSatisfy(
    (hosts) => hosts.length > 0 && hosts.every((host) => host === "model.test"),
  );
});

test.for([
  [{}, "127.0.0.1,localhost", "127.0.0.1,localhost"],
  [{ NO_PROXY: "", no_proxy: ".corp" }, ".corp,127.0.0.1,localhost", ".corp,127.0.0.1,localhost"],
  [{ NO_PROXY: "a", no_proxy: "b" }, "a,127.0.0.1,localhost", "b,127.0.0.1,localhost"],
  [{ no_proxy: "*" }, "*", "*"],
])("a host keeps the exemptions in %j", ([env, NO_PROXY, no_proxy]) => {
  expect(loopbackExempt(env)).toEqual({ NO_PROXY, no_proxy });
});

test.for([
  ["in small letters", (url) => ({ http_proxy: url }), "model.test", 1],
  ["with no scheme", (url) => ({ HTTP_PROXY: url.replace("http://", "") }), "model.test", 1],
  ["for every scheme", (url) => ({ ALL_PROXY: url }), "model.test", 1],
  ["with the host exempt", (url) => ({ HTTP_PROXY: url, NO_PROXY: "other, .test" }), "model.test", 0],
  ["and localhost", (url) => ({ HTTP_PROXY: url }), "localhost", 0],
  ["and 127.0.0.1", (url) => ({ HTTP_PROXY: url }), "127.0.0.1", 0],
])("Pawl's own requests, with a proxy named %s", async ([, envOf, host, proxied]) => {
  const { url, seen } = await proxy("user:secret");
  const model = await scriptedModel(turns());
  onTestFinished(model.close);
  const status = await fetchWith(envOf(url))(model.url.replace("127.0.0.1", host)).then(
    (response) => response.status,
    () => "unreachable",
  );
  expect([seen.length, status]).toEqual([proxied, proxied || host !== "model.test" ? 404 : "unreachable"]);
});
