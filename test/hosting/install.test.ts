import { lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { bindingPath, writeBinding } from "../../src/hosts/binding.js";
import { api, scene } from "../support/scene.js";
import { sample } from "../support/size.js";
import { binFlags, HOSTS, inHome, readHome } from "./support.js";

const THEIRS = { matcher: "Bash", hooks: [{ type: "command", command: "my-linter" }] };
const pretty = (value, indent = 2) => `${JSON.stringify(value, null, indent)}\n`;
const SETTINGS = {
  claude: {
    ".claude/settings.json": pretty({
      permissions: { allow: ["Read"], deny: ["WebFetch"] },
      hooks: { PreToolUse: [THEIRS] },
      statusLine: { type: "command", command: "my-line" },
    }),
  },
  codex: {
    ".codex/hooks.json": pretty({ hooks: { PreToolUse: [THEIRS] } }, "\t"),
    ".codex/config.toml":
      '# Mine.\r\nmodel = "m"\r\n\r\n[features]\r\napps = false # Too.\r\n\r\n[mcp_servers.x]\r\ncommand = "x"\r\n',
  },
  gemini: {
    ".gemini/settings.json":
      '\uFEFF{\r\n    // Mine.\r\n    "big": 12345678901234567890,\r\n    "mcpServers": {\r\n        "x": {\r\n            "command": "x"\r\n        }\r\n    }\r\n}\r\n',
  },
  opencode: {
    ".config/opencode/opencode.jsonc": '{\n  // Mine.\n  "share": {env:SHARE}\n}\n',
    ".config/opencode/plugins/mine.js": "export const Mine = async () => ({});\n",
  },
};

async function user(files = {}) {
  const box = await scene();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(inHome(box, name)), { recursive: true });
    writeFileSync(inHome(box, name), text);
  }
  const all = () => {
    const names = readdirSync(box.env.HOME, { recursive: true }).filter((name) => statSync(inHome(box, name)).isFile());
    return Object.fromEntries(names.map((name) => [name, readHome(box, name)]));
  };
  return Object.assign(box, { all });
}

test.each(
  HOSTS.flatMap((host) => [
    [host, SETTINGS[host]],
    [host, {}],
  ]),
)("%s: installing can be repeated, and removing leaves every byte as it was", async (host, files) => {
  const box = await user(files);
  expect((await box.json("install", host)).changed).not.toEqual([]);
  const installed = box.all();
  expect(JSON.stringify(installed)).toMatch(/hook\.sh/);
  expect(JSON.stringify(installed)).not.toMatch(/npx/);
  for (const [name, text] of Object.entries(files))
    for (const word of text.match(/[\w.-]+/g)) expect(installed[name]).toContain(word);
  expect([(await box.json("install", host)).changed, box.all()]).toEqual([[], installed]);
  await box.pawl("install", host, "--remove");
  expect(box.all()).toEqual(files);
});

const SPARSE = {
  claude: { ".claude/settings.json": '{"permissions":{"allow":[]},"hooks":{"Stop":[]},"env":{}}' },
  codex: { ".codex/hooks.json": '{ "hooks": {} }', ".codex/config.toml": 'model = "m"' },
  gemini: { ".gemini/settings.json": "" },
};

test.each(
  Object.keys(SPARSE).flatMap((host) => [
    [host, ["install"]],
    [host, ["guard", "--until", "true"]],
  ]),
)("%s: after %j, removing gives back empty lists, empty files and their layout", async (host, [command, ...flags]) => {
  const box = await user(SPARSE[host]);
  await box.pawl(command, host, ...flags);
  expect(JSON.stringify(box.all())).toMatch(/hook\.sh/);
  await box.pawl(command, host, "--remove");
  expect([box.all(), readdirSync(join(box.env.PAWL_HOME, "installs"))]).toEqual([SPARSE[host], []]);
});

test.each([[[]], [["install"]]])("empty lists outlast a change of settings, then %j, then removal", async (again) => {
  const box = await user(SPARSE.claude);
  await box.pawl("install", "claude");
  const path = inHome(box, ".claude/settings.json");
  writeFileSync(path, pretty({ ...JSON.parse(readFileSync(path, "utf8")), model: "m" }));
  for (const command of again) await box.pawl(command, "claude");
  await box.pawl("install", "claude", "--remove");
  const before = JSON.parse(SPARSE.claude[".claude/settings.json"]);
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({ ...before, model: "m" });
});

test("what the user or the host adds after an install survives its removal", async () => {
  const box = await user();
  await box.pawl("install", "codex");
  const hooks = JSON.parse(readHome(box, ".codex/hooks.json"));
  hooks.hooks.Stop[0].hooks.push(THEIRS.hooks[0]);
  writeFileSync(inHome(box, ".codex/hooks.json"), pretty(hooks));
  const config = readHome(box, ".codex/config.toml").replace("\n", "\napps = false\n");
  writeFileSync(inHome(box, ".codex/config.toml"), `${config}[mcp_servers.pawl.tools.x]\na = 1\n[tui]\nb = 2\n`);
  await box.pawl("install", "codex", "--remove");
  expect(JSON.parse(readHome(box, ".codex/hooks.json"))).toEqual({ hooks: { Stop: [{ hooks: THEIRS.hooks }] } });
  expect(parse(readHome(box, ".codex/config.toml"))).toEqual({ features: { apps: false }, tui: { b: 2 } });
});

test("settings that are a link stay one", async () => {
  const box = await user({ "dotfiles/claude.json": "{}", ".claude/keep": "" });
  symlinkSync(inHome(box, "dotfiles/claude.json"), inHome(box, ".claude/settings.json"));
  await box.pawl("install", "claude");
  expect(readHome(box, "dotfiles/claude.json")).toContain("status-line.js");
  await box.pawl("install", "claude", "--remove");
  expect([
    lstatSync(inHome(box, ".claude/settings.json")).isSymbolicLink(),
    readHome(box, "dotfiles/claude.json"),
  ]).toEqual([true, "{}"]);
});

test.each([
  [
    "claude",
    { ".claude/settings.json": '{\n"a": 1\n"b": 2}' },
    /settings.json is not valid JSON: CommaExpected on line 3/,
  ],
  ["claude", { ".claude/settings.json": '{"hooks": []}' }, /"hooks" must be an object/],
  ["claude", { ".claude/skills/pawl/SKILL.md": "Mine." }, /holds a skill of your own/],
  ["codex", { ".codex/config.toml": "a = \n" }, /config.toml is not valid TOML, on line 1/],
  ["codex", { ".codex/config.toml": "mcp_servers = {}\n" }, /can't be added to/],
  ["gemini", { ".gemini/settings.json": '{"mcpServers": {"pawl": {}}}' }, /already has an MCP server named "pawl"/],
])("%s: settings that can't be merged are named, and nothing is written", async (host, files, cause) => {
  const box = await user(files);
  expect(await box.pawl("install", host)).toMatchObject({ code: 2, err: expect.stringMatching(cause) });
  expect(box.all()).toEqual(files);
});

const failures = ({ hosts: [{ checks, promises }] }) => ({
  problems: checks.flatMap(({ problem }) => problem ?? []).join("\n"),
  broken: promises.filter(({ holds }) => !holds).length,
});

test("doctor runs the hooks, and names a missing script, a missing interpreter and a switch", async () => {
  const box = await user();
  await box.pawl("install", "claude");
  const healthy = await box.json("doctor", "claude", ...binFlags("claude"));
  expect(failures(healthy)).toEqual({ problems: "", broken: 0 });
  expect(healthy.hosts[0]).toMatchObject({ version: healthy.hosts[0].tested, checks: { length: 10 } });
  expect(await box.pawl("status")).toMatchObject({ err: expect.stringMatching(/no runs yet/) });

  const path = inHome(box, ".claude/settings.json");
  const moved = readFileSync(path, "utf8").replaceAll("/bin/bash", "/gone/bash").replaceAll("/dist/", "/moved/dist/");
  writeFileSync(path, moved.replace("{", '{"disableAllHooks": true,'));
  const { code, out } = await box.pawl("doctor");
  expect([code, out]).toEqual([1, expect.stringMatching(/gone\/bash is missing; .*moved.*hook.sh is missing/)]);
  expect(out).toMatch(/switches them off.*FAILED +a forbidden call is refused: the hook failed.*BROKEN +1\./s);
});

test("doctor finds hooks that Codex doesn't trust, and install has it trust those alone", async () => {
  const box = await user({ ".codex/hooks.json": pretty({ hooks: { PreToolUse: [THEIRS] } }) });
  await box.use(() => ({}));
  box.setUpHosts();
  const doctor = async () => failures(await box.json("doctor", "codex", ...binFlags("codex")));
  expect((await box.json("install", "codex")).notes).toContainEqual(expect.stringMatching(/until you trust them/));
  expect(await doctor()).toEqual({ problems: "Codex trusts 0 of them, and skips the rest", broken: 6 });
  await box.pawl("install", "codex", ...binFlags("codex"));
  expect(await doctor()).toEqual({ problems: "", broken: 0 });
  const trusted = Object.keys(parse(readHome(box, ".codex/config.toml")).hooks.state);
  expect(trusted.filter((key) => key.includes("pre_tool_use"))).toEqual([expect.stringMatching(/:1:0$/)]);
});

test.each(sample(2, HOSTS))(
  "%s: the installed hooks run from a state folder with a space, a quote and a backslash",
  async (host) => {
    const box = await user();
    box.env.PAWL_HOME = join(box.root, "a folder's \\name");
    await box.pawl("install", host, ...binFlags(host));
    expect(failures(await box.json("doctor", host, ...binFlags(host)))).toEqual({ problems: "", broken: 0 });
  },
);

test("the installed status line shows a bound conversation's place, or that the daemon is down", async () => {
  const states = { work: { next: [{ on: "go", to: "done" }] }, done: { end: "done" } };
  const box = await scene({ procedure: { states } });
  await box.pawl("install", "claude");
  const access = await box.json("start");
  await api(access).send("brief", { agent: "a" });
  const binding = { ...access, agent: "a", tools: [], workspace: box.work };
  writeBinding(bindingPath(box.env.PAWL_HOME, "claude", "bound"), binding);
  const { command } = JSON.parse(readHome(box, ".claude/settings.json")).statusLine;
  const line = async (session_id) => {
    const { child, done } = box.spawn("/bin/sh", ["-c", command], { stdio: "pipe" });
    child.stdin.end(JSON.stringify({ session_id }));
    return (await done).out;
  };
  expect([await line("bound"), await line("other")]).toEqual([
    expect.stringMatching(/^Pawl · test · test: work · /),
    "",
  ]);
  await box.pawl("daemon", "stop");
  expect(await line("bound")).toMatch(/the daemon is down/);
});
