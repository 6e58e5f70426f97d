import { repeated, wholeNumber } from "../common.js";
import type { Commands } from "./commands.js";

const PARAM = ["--param <name=value>", "set one of the procedure's params", repeated] as const;

export function verifying({ add, heading }: Commands): void {
  heading("Verify a procedure:");
  add("check [file]", "find dead ends, shortcuts and other faults, with no model", async (file, flags) =>
    (await import("../check.js")).check(file, flags),
  )
    .option("--items <file>", "the items, in place of the procedure's own")
    .option(...PARAM)
    .option("--live", "start the servers, and hold the procedure against their tools")
    .option("--servers <file>", "do that with the servers of this .mcp.json, and start none of the procedure's")
    .option("--sop <file>", "hold each rule's quote against this written procedure")
    .option("--strict", "exit 1 on a warning too")
    .option("--bound <moves>", "how far to search each file; 50000 by default", wholeNumber(1));
  add(
    "test [file] [scenarios...]",
    "play the scenarios beside a procedure, and show their coverage",
    async (file, more, flags) => (await import("../test.js")).test(file, more, flags),
  ).option("--strict", "exit 1 unless every state, transition and check is covered");
  add(
    "replay <file> <traces...>",
    "show what would have been refused in past conversations",
    async (file, traces, flags) => (await import("../replay.js")).replay(file, traces, flags),
  )
    .option("--items <file>", "the items that the conversations were about")
    .option(...PARAM);
}
