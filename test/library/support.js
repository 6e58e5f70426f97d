import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { turns } from "../support/model.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { scene } from "../support/scene.js";
import { installLibraries } from "./project.js";

/** Loads packages into the test's own process, as a user's project resolves them. It gives them under the same keys. */
export async function load(packages, install) {
  const box = sandbox();
  afterAll(() => rmSync(box.root, { recursive: true }));
  installLibraries(box, install);
  // Under node_modules, Vitest leaves a module to Node.
  const entry = join(box.root, "node_modules/entry");
  mkdirSync(entry);
  const lines = Object.entries({ pawl: "pawl", ...packages }).map(
    ([key, name]) => `export * as ${key} from "${name}";`,
  );
  writeFileSync(join(entry, "index.mjs"), lines.join("\n"));
  return import(join(entry, "index.mjs"));
}

export const FINISH = [["pawl_advance", { on: "finish" }]];

/** A run in process, with a scripted model that gives these turns. `served: true` adds the tests' tool server. */
export async function opened({ pawl }, procedure, script = [], { served, files, ...options } = {}) {
  const servers = served
    ? { t: { command: process.execPath, args: [join(ROOT, "test/support/tools.js")] } }
    : undefined;
  const box = await scene({
    procedure: { servers, ...procedure },
    files: { "ids.csv": "id\nA\n", ...files },
    script: turns(...script),
  });
  const run = await pawl.openRun("procedure.yaml", {
    workspace: box.work,
    store: box.env.PAWL_HOME,
    items: "ids.csv",
    ...options,
  });
  // These run last first, so the sandbox finds no daemon to stop.
  onTestFinished(run.close);
  const heard = () => box.model.requests.map(({ latest }) => latest);
  const statuses = async () => (await run.results()).map(({ status }) => status);
  return { box, run, heard, statuses };
}
