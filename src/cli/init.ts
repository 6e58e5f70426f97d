import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { EXAMPLES, listExamples } from "../demo/examples.js";
import { compile } from "../procedure/compile/index.js";
import { quickProcedure } from "../procedure/quick.js";
import { InputError, messageOf } from "../protocol/errors.js";
import { suggest } from "../protocol/suggest.js";
import { table } from "../views/terminal/table.js";
import { typed } from "../views/terminal/text.js";
import { print, type Subcommand } from "./common.js";
import { repeated } from "./flag-values.js";
import { quick } from "./flags.js";
import type { DraftFlags } from "./generate.js";
import { type OpenFlags, sourceFlagsOf } from "./open.js";
import { DEFAULT_FILE, unused } from "./procedure-file.js";

type InitFlags = OpenFlags & Partial<DraftFlags>;

const STARTER = { do: "Make the tests pass.", until: "npm test" };

export const subcommand: Subcommand = {
  flags: (command) =>
    quick(command)
      .option("--from <sop>", "have an agent draft it from this written procedure or SKILL.md")
      .option("--servers <file>", "with --from: the MCP servers that it may use, as in .mcp.json")
      .option(
        "--sample <tool>",
        "with --from: call this tool for the first items, and show the agent its results",
        repeated,
      )
      .option("--agent <agent>", "with --from: as for pawl run")
      .option("--agent-bin <path>", "with --from: the host's program")
      .option("--base-url <url>", "with --from: the address of the model's server")
      .option("--out <path>", "where to write it"),
  action: init,
};

async function init(example: string | undefined, flags: InitFlags, hostArgs: string[]): Promise<number> {
  const { from } = flags;
  if (from !== undefined) {
    if ((example ?? flags.do ?? flags.until) !== undefined)
      throw new InputError("--from drafts the steps itself, so it takes no example, --do or --until");
    return (await import("./generate.js")).draft({ ...flags, from }, hostArgs);
  }
  if ((flags.servers ?? flags.sample ?? flags.agent ?? flags.agentBin ?? flags.baseUrl ?? hostArgs[0]) !== undefined)
    throw new InputError("--servers and the agent's flags are for drafting, so they need --from SOP");
  const examples = listExamples();
  const quick = flags.items ?? flags.do ?? flags.until ?? flags.only ?? flags.protect ?? sourceFlagsOf(flags);
  if (example !== undefined) {
    const names = examples.map(({ name }) => name);
    if (!names.includes(example)) throw new InputError(`there is no example "${example}": ${suggest(example, names)}`);
    if (quick !== undefined)
      throw new InputError("an example has its own items and steps, so it takes no --items, --do or --until");
    const folder = unused(flags.out ?? example);
    copyExample(example, folder);
    print(flags, { file: join(folder, DEFAULT_FILE) }, `Wrote ${folder}/. Try it: cd ${typed(folder)} && pawl run`);
    return 0;
  }
  if (quick !== undefined && !flags.do?.trim()) throw new InputError("pass --do, which says what the agent is to do");
  const file = unused(flags.out ?? DEFAULT_FILE);
  const items = flags.items && relative(dirname(resolve(file)), resolve(flags.items)).replaceAll("\\", "/");
  const text = quickProcedure(flags.do === undefined ? STARTER : { ...flags, items }, sourceFlagsOf(flags));
  compile("(--do and --until)", text, () => "");
  try {
    writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw new InputError(`${file} can't be written: ${messageOf(error)}`);
  }
  const offer = `\n\nOr start from an example, with \`pawl init NAME\`:\n${table(examples.map(({ name, description }) => ["", name, description]))}`;
  const next = `Wrote ${file}. ${quick === undefined ? "Edit it, then run" : "Run"} it with: pawl run${file === DEFAULT_FILE ? "" : ` ${typed(file)}`}`;
  print(flags, { file, examples }, quick === undefined ? next + offer : next);
  return 0;
}

/** The examples' servers share one helper, and a copy needs its own. */
function copyExample(name: string, folder: string): void {
  cpSync(join(EXAMPLES, name), folder, { recursive: true, filter: (path) => !path.endsWith("example.test.js") });
  const server = join(folder, "server.mjs");
  if (!existsSync(server)) return;
  cpSync(join(EXAMPLES, "serve.mjs"), join(folder, "serve.mjs"));
  writeFileSync(server, readFileSync(server, "utf8").replace('"../serve.mjs"', '"./serve.mjs"'));
}
