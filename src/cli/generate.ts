import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { completed, type Sources, skeleton } from "../generate/head.js";
import { DRAFT, draftingProcedure } from "../generate/procedure.js";
import { type Sample, sampleTools } from "../generate/samples.js";
import { readItems } from "../items/read.js";
import { type Catalog, catalogIn, specsIn } from "../lint/live.js";
import { prepare, readText } from "../load/prepare.js";
import { readServers } from "../load/server-file.js";
import { Servers } from "../mcp/upstream/servers.js";
import { InputError } from "../protocol/errors.js";
import type { Item } from "../protocol/items.js";
import type { Status } from "../protocol/operator.js";
import { shipped } from "../protocol/shipped.js";
import { driverFor } from "../runner/drivers.js";
import { scenariosFile } from "../scenarios/index.js";
import { checkWritable } from "../views/terminal/output.js";
import { typed } from "../views/terminal/text.js";
import { examine, printable } from "./check.js";
import { connect, type Printing, print } from "./common.js";
import { dispatchOf, oversee } from "./drive.js";
import { type LaunchFlags, launchOf } from "./launch.js";
import { DEFAULT_FILE, unused } from "./procedure-file.js";

export interface DraftFlags extends LaunchFlags, Printing {
  from: string;
  servers?: string;
  sample?: string[];
  key?: string;
  items?: string;
  out?: string;
}

const ITEMS_SAMPLED = 3;
const PAWL = [process.execPath, shipped("dist/cli/main.js")];

/** `pawl init --from`: an agent drafts in a folder of its own, and what it leaves there is saved. */
export async function draft(flags: DraftFlags, hostArgs: string[]): Promise<number> {
  const file = unused(flags.out ?? DEFAULT_FILE);
  const scenarios = unused(scenariosFile(file));
  checkWritable("--out", file);
  const sop = readText(flags.from, flags.from);
  if (!sop.trim()) throw new InputError(`${flags.from} is empty`);
  const { items, servers } = flags;
  if (servers === undefined && existsSync(".mcp.json"))
    console.error(
      "The servers of .mcp.json are left out. To start them and use their tools, pass --servers .mcp.json.",
    );
  const place = { baseDir: process.cwd(), workspace: process.cwd(), env: {} };
  const first =
    items === undefined ? [] : (await readItems({ from: items, key: flags.key }, place, [])).slice(0, ITEMS_SAMPLED);
  const sources: Sources = {
    sop: flags.from,
    items:
      items === undefined
        ? undefined
        : { file: items, key: flags.key ?? Object.keys(first[0]?.data ?? {})[0] ?? "value" },
    servers: servers === undefined ? undefined : { file: servers, specs: readServers(servers) },
  };
  const catalog = servers === undefined ? new Map() : await catalogIn(servers, process.env);
  const samples = await samplesFor(flags, first, catalog);
  const against = Object.entries({ items, servers }).flatMap(([flag, path]) =>
    path ? [`--${flag}`, resolve(path)] : [],
  );

  const folder = mkdtempSync(join(tmpdir(), "pawl-draft-"));
  const read = (name: string): string =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "";
  const blank = skeleton(sources);
  writeFileSync(join(folder, DRAFT.procedure), blank);
  writeFileSync(join(folder, DRAFT.sop), sop);
  const drafting = draftingProcedure({ sop, catalog, items: first, samples }, PAWL, against);
  let begun = false;
  // What the agent has written is saved even if its run breaks off.
  const { run, counts } = await runIn(folder, drafting, flags, hostArgs).finally(() => {
    begun = read(DRAFT.procedure) !== blank;
    if (begun) {
      writeFileSync(file, completed(read(DRAFT.procedure), file, sources), { flag: "wx" });
      if (read(DRAFT.scenarios)) writeFileSync(scenarios, read(DRAFT.scenarios), { flag: "wx" });
    }
    rmSync(folder, { recursive: true, force: true });
  });

  const passed = counts.done === 1;
  if (!begun) {
    print(flags, { file: null, run, passed }, `The agent wrote no draft. \`pawl log ${run}\` shows what it did.`);
    return 1;
  }
  const { value, lines } = printable(await examine(file, { sop: flags.from }), flags.from);
  const named = file === DEFAULT_FILE ? "" : ` ${typed(file)}`;
  const verdict = passed
    ? `Wrote ${file} and ${scenarios}. They pass check and test, which shows that they agree with each other. Read each rule beside its quote, then try it with: pawl run${named} --limit 3`
    : `Wrote ${file}, but the draft is unfinished. \`pawl check${named}\` and \`pawl test${named}\` show what to mend.`;
  print(flags, { file, run, passed, ...value }, [...lines, "", verdict].join("\n"));
  return passed ? 0 : 1;
}

async function samplesFor({ servers: file, sample }: DraftFlags, items: Item[], catalog: Catalog): Promise<Sample[]> {
  if (!sample && catalog.size > 0)
    console.error("No tool is called, so the draft must guess at results. Allow a lookup with --sample TOOL.");
  if (!sample) return [];
  if (file === undefined) throw new InputError("--sample names a tool of --servers FILE");
  const servers = new Servers(specsIn(file), dirname(resolve(file)), () => process.env);
  return sampleTools(servers, sample, items).finally(() => servers.close());
}

async function runIn(workspace: string, text: string, flags: DraftFlags, hostArgs: string[]): Promise<Status> {
  const { env } = process;
  const operator = connect();
  const launch = launchOf(flags, hostArgs);
  const driver = await driverFor(launch, { metered: [], agents: [] }, operator.home, env);
  const { definition, items } = await prepare({ procedure: { name: "(drafting)", text }, workspace, env });
  const dispatch = dispatchOf(flags, { fresh: 1, contextTokens: driver.contextTokens }, launch);
  const access = await operator.open({ definition, items, dispatch, env, strict: true });
  const { status, fatal } = await oversee(operator, access, driver, dispatch, flags);
  if (fatal) throw new InputError(fatal);
  return status;
}
