import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, relative, resolve, sep } from "node:path";
import { buffer } from "node:stream/consumers";
import { RE2JS } from "re2js";
import { glob } from "tinyglobby";
import { z } from "zod";
import { clip } from "../../engine/messages/clip.js";
import { runCommand } from "../../process/command.js";
import { WINDOWS } from "../../process/programs.js";
import { asBash } from "../../process/windows/bash-text.js";
import type { CallReport } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";

/** The built-in agent's own tools. Each throws on failure. */

interface Place {
  workspace: string;
  env: Env;
  signal: AbortSignal;
}

export interface LocalTool {
  description: string;
  inputSchema: JsonObject;
  run(args: unknown, place: Place): Promise<CallReport>;
}

/** What a tool has found, where it may have had to leave something out. */
interface Found {
  text: string;
  incomplete: boolean;
}

const RESULT_MAX = 50_000;
const SEARCHED_BYTES_MAX = 5_000_000;
/** How much of a large file is read to tell whether it is text. */
const SNIFFED_BYTES = 8000;
const SHELL_SECONDS = 120;

function tool<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: (args: z.output<z.ZodObject<Shape>>, place: Place) => Promise<string | Found>,
): LocalTool {
  const input = z.object(shape);
  return {
    description,
    inputSchema: z.toJSONSchema(input, { target: "draft-7" }) as JsonObject,
    async run(args, place) {
      const parsed = input.safeParse(args);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      const found = await run(parsed.data, place);
      const { text, incomplete } = typeof found === "string" ? { text: found, incomplete: false } : found;
      if (text.length > RESULT_MAX) return { result: clip(text, RESULT_MAX), outcome: "cut" };
      return incomplete ? { result: text, outcome: "cut" } : { result: text, whole: true };
    },
  };
}

const count = z.int().min(1);

export const LOCAL_TOOLS: Record<string, LocalTool> = {
  read: tool(
    "Read a text file, or `limit` lines of it from line `offset`.",
    { path: z.string(), offset: count.optional(), limit: count.optional() },
    async ({ path, offset = 1, limit = Infinity }, { workspace }) => {
      const bytes = await readFile(resolve(workspace, path));
      if (isBinary(bytes)) throw new Error(`${path} is not a text file`);
      const lines = bytes.toString().split(/(?<=\n)/);
      return lines.slice(offset - 1, offset - 1 + limit).join("");
    },
  ),
  search: tool(
    "List the files under `path` that match `glob`. With `pattern`, list their lines that match that regular expression.",
    { path: z.string().optional(), glob: z.string().optional(), pattern: z.string().optional() },
    search,
  ),
  edit: tool(
    "Write `content` to a file. With `old`, replace that text, which must occur once, by `content`.",
    { path: z.string(), content: z.string(), old: z.string().min(1).optional() },
    async ({ path, content, old }, { workspace }) => {
      const file = resolve(workspace, path);
      const parts = old === undefined ? ["", ""] : (await readFile(file, "utf8")).split(old);
      if (parts.length !== 2)
        throw new Error(`\`old\` occurs ${parts.length - 1} times in ${path}, and must occur once`);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, parts.join(content));
      return "edited";
    },
  ),
  shell: tool(
    "Run a shell command in the workspace. `timeout` is in seconds.",
    { command: z.string(), timeout: count.max(3600).optional() },
    async ({ command, timeout = SHELL_SECONDS }, { workspace, env, signal }) => {
      const shell = WINDOWS ? asBash(command, { cwd: workspace, env }) : { command, env };
      const { exit, stdout, stderr } = await runCommand(shell.command, {
        cwd: workspace,
        env: shell.env,
        seconds: timeout,
        signal,
      }).catch((cause) => {
        throw new Unfinished(`the command did not finish: ${cause.message}`);
      });
      if (exit !== 0) throw new Error(`Exit code ${exit}\n${clip(stdout + stderr, RESULT_MAX)}`);
      return stdout + stderr;
    },
  ),
};

/** The call was cut short, and may have had its effect. */
export class Unfinished extends Error {}

async function search(
  args: { path?: string; glob?: string; pattern?: string },
  { workspace }: Place,
): Promise<string | Found> {
  const { path = ".", glob: names = "**", pattern } = args;
  // The gate judges `path`, so the glob must stay under it.
  if (/^[/\\]|^[a-z]:[/\\]|\.\./i.test(names)) throw new Error("`glob` must stay under `path`");
  const root = resolve(workspace, path);
  const options = {
    cwd: root,
    absolute: true,
    dot: true,
    followSymbolicLinks: false,
    ignore: ["**/.git/**", "**/node_modules/**"],
  };
  const files = (await stat(root)).isFile()
    ? [root]
    : (await glob(names.includes("/") ? names : `**/${names}`, options)).sort();
  const nameOf = (file: string): string => relative(workspace, file).replaceAll(sep, "/");
  if (pattern === undefined) return files.map(nameOf).join("\n") || "no files";
  const regex = RE2JS.compile(pattern);
  const found: string[] = [];
  let incomplete = false;
  for (const file of files) {
    const name = nameOf(file);
    const large = (await stat(file)).size > SEARCHED_BYTES_MAX;
    if (large && !(await buffer(createReadStream(file, { end: SNIFFED_BYTES }))).includes(0)) {
      found.push(`${name}: not searched, because it is too large`);
      incomplete = true;
    }
    const text = large ? "" : await readFile(file, "utf8");
    if (large || text.includes("\0")) continue;
    for (const [i, line] of text.split(/\r?\n/).entries())
      if (regex.matcher(line).find()) found.push(`${name}:${i + 1}:${line}`);
  }
  return { text: found.join("\n") || "no matches", incomplete };
}

/** Text in UTF-16 is full of zeros too, but begins with a byte order mark. */
function isBinary(bytes: Buffer): boolean {
  return bytes.includes(0) && !isUtf8(bytes) && !["fffe", "feff"].includes(bytes.toString("hex", 0, 2));
}
