import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { diagnose } from "../../src/doctor/diagnose.js";
import { HostProgram } from "../../src/hosts/launch/program.js";
import { hostNamed } from "../../src/hosts/registry.js";
import { readVersion, versionProblem } from "../../src/hosts/versions.js";
import { driverFor } from "../../src/runner/drivers.js";
import { guarded } from "../support/rig.js";
import { scene } from "../support/scene.js";

async function standIn(body) {
  const box = await scene({ procedure: guarded(), files: { host: `#!/bin/sh\n${body}\n` } });
  chmodSync(box.path("host"), 0o755);
  return Object.assign(box, { bin: box.path("host") });
}

test.for([
  ["claude", "2.1.358 (Claude Code)\n", "2.1.358"],
  ["claude", "wrapper 1.0.0\nNow using node v20.1.0\n2.1.200 (Claude Code)\n", "2.1.200"],
  ["codex", "codex-cli 0.177.3-alpha.2\n", "0.177.3"],
  ["gemini", "0.72.0-nightly.20260101\r\n", "0.72.0"],
  ["claude", "v20.20.2\n", undefined],
  ["gemini", "wrapper 1.0.0\n", undefined],
])("%s: %j is version %s", ([host, output, version]) => {
  expect(readVersion(hostNamed(host), output)).toBe(version);
});

test("versions are compared by their numbers", () => {
  const refused = ["2.1.30", "2.1.294", "2.1.295", "2.1.1000", "2.10.0", "10.0.0"].filter((version) =>
    versionProblem(hostNamed("claude"), version, "run"),
  );
  expect(refused).toEqual(["2.1.30", "2.1.294"]);
});

test.for([
  ["claude", "2.1.200 (Claude Code)", /2.1.200 is too old.*2.1.295 or later.*claude update/],
  ["codex", "codex-cli 0.132.0", /0.132.0 is too old.*0.133.0 or later.*@openai\/codex/],
  ["gemini", "0.39.0", /0.39.0 is too old.*0.39.1 or later.*@google\/gemini-cli/],
  ["opencode", "1.18.0", /1.18.0 is too old.*opencode-ai/],
  ["opencode", "opencode v2.2.5", /2.2.5 is not supported.*opencode-ai@1\./],
])("a version of %s that can't be held is not started, and doctor says so", async ([agent, says, message]) => {
  const { bin, env } = await standIn(`echo '${says}'`);
  await expect(driverFor({ agent, bin, args: [] }, [], env.PAWL_HOME, env)).rejects.toThrow(message);
  const { checks, promises } = await diagnose(hostNamed(agent), bin, env.PAWL_HOME, env);
  expect([checks[0].problem, promises[0].holds]).toEqual([expect.stringMatching(message), false]);
});

test("a program that gives no version draws one warning, unless it gives one as it starts", async () => {
  const { bin, env } = await standIn("exit 1");
  const check = await HostProgram.of(hostNamed("claude"), { agent: "claude", bin, args: [] }, env);
  const said = [];
  const start = (told) => check.atStart(told, (text) => said.push(text));
  expect([start("2.1.358"), said.length, start(undefined), start(undefined)]).toEqual([
    undefined,
    0,
    undefined,
    undefined,
  ]);
  expect(said).toEqual([expect.stringMatching(/can't tell which version.*2.1.295 or later/)]);
});

test("a wrapper that hides an old Claude Code is ended as it starts", async () => {
  const init = '{"type":"system","subtype":"init","claude_code_version":"2.1.200"}';
  const box = await standIn(`[ "$1" = --version ] && exit 0\necho '${init}'\nsleep 600`);
  expect(await box.pawl("run", "--agent-bin", box.bin)).toMatchObject({
    code: 2,
    err: expect.stringMatching(/2.1.200 is too old/),
  });
});

test("install writes nothing for a host that would not run its hooks, and warns of one that only `run` refuses", async () => {
  const box = await standIn('echo "$SAYS"');
  const install = (host, SAYS) => {
    box.env.SAYS = SAYS;
    return box.pawl("install", host, "--agent-bin", box.bin);
  };
  expect(await install("codex", "codex-cli 0.120.0")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/too old.*Nothing was installed/),
  });
  expect((await box.spawn("ls", ["-A", box.env.HOME]).done).out).toBe("");
  expect(await install("claude", "2.1.200 (Claude Code)")).toMatchObject({
    code: 0,
    out: expect.stringMatching(/`pawl run` won't start it/),
  });
});
