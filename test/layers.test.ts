import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { HOST_NAMES } from "../src/hosts/registry.js";
import { HOST_SETTINGS } from "../src/protocol/hosts.js";

/** Top first. A folder imports only from the layers under its own. */
const LAYERS = [
  ["cli"],
  ["eval", "demo", "sdk", "doctor", "generate", "scenarios", "replay"],
  ["daemon", "open"],
  ["fleet", "lint"],
  ["api", "runner", "load"],
  ["views"],
  ["runtime"],
  ["mcp"],
  ["hosts", "store", "items", "workspace", "models", "client", "secrets"],
  ["engine", "process"],
  ["procedure"],
  ["protocol"],
];

const files = readdirSync("src", { recursive: true })
  .map((name) => name.replaceAll("\\", "/"))
  .filter((name) => name.endsWith(".ts"))
  .map((name) => {
    const text = readFileSync(`src/${name}`, "utf8");
    const imports = [...text.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, path]) => path);
    const folders = imports
      .filter((path) => path.startsWith("."))
      .map((path) => posix.join(posix.dirname(name), path).split("/")[0]);
    return { name, text, imports, folders, folder: name.split("/")[0] };
  });
const depth = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

test("imports point down", () => {
  expect(files.filter(({ folder }) => depth(folder) < 0)).toEqual([]);
  const upward = files.flatMap(({ name, folder, folders }) =>
    folders.filter((other) => other !== folder && depth(other) <= depth(folder)).map((other) => `${name} → ${other}`),
  );
  expect(upward).toEqual([]);
});

test("host adapters see only the protocol, and how to start a process", () => {
  const reached = new Set(files.filter(({ folder }) => folder === "hosts").flatMap(({ folders }) => folders));
  expect([...reached].sort()).toEqual(["hosts", "process", "protocol"]);
});

test.each(readdirSync("src/hosts").filter((host) => existsSync(`src/hosts/${host}/facts.ts`)))(
  "outside its folder, %s is named in at most four files",
  (host) => {
    const naming = files.filter(
      ({ name, text }) => !name.startsWith(`hosts/${host}/`) && text.toLowerCase().includes(host),
    );
    expect(naming.length, naming.map(({ name }) => name).join()).toBeLessThanOrEqual(4);
  },
);

test("the engine does no I/O, and reads no clock and no random source", () => {
  const pure = files.filter(({ folder }) => folder === "engine" || folder === "procedure");
  const builtIns = new Set(pure.flatMap(({ imports }) => imports.filter((path) => path.startsWith("node:"))));
  expect([...builtIns].sort()).toEqual(["node:crypto", "node:module", "node:path"]);
  const impure =
    /Date\.now|new Date\(\)|performance\.|Math\.random|randomUUID|randomBytes|process\.\w|\basync\b |setTimeout/;
  expect(pure.filter(({ text }) => impure.test(text)).map(({ name }) => name)).toEqual([]);
});

test("one module starts processes", () => {
  const starting = files.filter(({ text }) => /^import (?!type).*"(node:child_process|cross-spawn)"/m.test(text));
  expect(starting.map(({ name }) => name)).toEqual(["process/spawn.ts"]);
});

test("an agent's shell is refused every command that is for a person", () => {
  const text = (name) => files.find((file) => file.name === name).text;
  const forPeople = [...text("cli/program.ts").matchAll(/"(\w+)[^"]*",\s*"[^"]*",\s*\(\) => import\("\.\/(\w+)\.js"/g)]
    .filter(([, , file]) => text(`cli/${file}.ts`).includes("connectAsPerson()"))
    .map(([, command]) => command);
  expect(forPeople).toContain("approve");
  expect(forPeople.filter((command) => !text("engine/item/protection.ts").includes(`"${command}"`))).toEqual([]);
});

test("the engine knows where each host keeps its hooks", () => {
  expect(Object.keys(HOST_SETTINGS)).toEqual(HOST_NAMES);
});
