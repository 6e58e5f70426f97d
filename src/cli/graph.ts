import { extname } from "node:path";
import { load } from "../load/prepare.js";
import { layOut } from "../procedure/layout.js";
import { outlines } from "../procedure/outline.js";
import { InputError } from "../protocol/errors.js";
import { own } from "../protocol/json.js";
import { mermaid } from "../views/terminal/mermaid.js";
import { checkWritable, writeOutput } from "../views/terminal/output.js";
import { loadRenderer } from "../views/terminal/render.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { procedureFile } from "./procedure-file.js";

const ENDINGS: Record<string, string> = { ".svg": "svg", ".mmd": "mermaid", ".mermaid": "mermaid", ".md": "mermaid" };

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--format <format>", "mermaid or svg; by default, as --out ends, or mermaid")
      .option("--out <file>", "write it to a file"),
  action: graph,
};

async function graph(file: string | undefined, flags: Printing & { format?: string; out?: string }): Promise<void> {
  const { out } = flags;
  const ending = extname(out ?? "").toLowerCase();
  const format = flags.format?.toLowerCase() ?? (out === undefined ? "mermaid" : own(ENDINGS, ending));
  if (format === undefined)
    throw new InputError(`--out ${out}: name a file that ends in ${Object.keys(ENDINGS).join(", ")}, or pass --format`);
  if (format !== "mermaid" && format !== "svg") throw new InputError(`--format ${flags.format}: give mermaid or svg`);
  if (out !== undefined) checkWritable("--out", out);

  const procedures = outlines(load({ procedure: { file: procedureFile(file) }, workspace: process.cwd() }).procedure);
  const text =
    format === "svg" ? (await loadRenderer()).svg(procedures.map((outline) => layOut(outline))) : mermaid(procedures);
  if (out !== undefined)
    await writeOutput(out, format === "mermaid" && ending === ".md" ? `\`\`\`mermaid\n${text}\n\`\`\`\n` : `${text}\n`);
  print(flags, { format, text }, out === undefined ? text : `Wrote ${out}.`);
}
