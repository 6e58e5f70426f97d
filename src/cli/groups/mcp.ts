import type { Commands } from "./commands.js";
import { opening } from "./flags.js";

export function mcp({ add }: Commands): void {
  opening(
    add(
      "mcp [run|file]",
      "serve a run to an MCP client on stdio; a gateway alone has no stop gate",
      async (what, flags) => (await import("../mcp.js")).mcp(what, flags),
    ),
  )
    .option("--as <name>", "the agent's name; clients that work at once each need their own")
    .option("--cwd <folder>", "with a file: the workspace, for a client that starts its servers elsewhere")
    .option("--again", "with a file: open a new run if the last one has finished");
}
