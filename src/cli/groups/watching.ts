import type { Commands } from "./commands.js";

export function watching({ add }: Commands): void {
  add("status [run]", "how far a run is, and whether it needs you", async (run, flags) =>
    (await import("../status.js")).status(run, flags),
  ).option("--watch", "keep showing it until the run has finished or stopped");
  add("results [run]", "each item's outcome", async (run, flags) =>
    (await import("../results.js")).results(run, flags),
  ).option("--out <file>", "write them as .csv, .tsv, .json or .jsonl");
  add("log [run]", "every call, result, refusal and transition", async (run, flags) =>
    (await import("../log.js")).log(run, flags),
  )
    .option("--item <key>", "only this item's")
    .option("--verify", "check the hash chain, and name the first event that was altered")
    .option("--head <hash>", "also check that the chain holds this hash, which was kept earlier");
  add("ui [run]", "follow runs and settle approvals in a browser", async (run, flags) =>
    (await import("../ui.js")).ui(run, flags),
  )
    .option("--export <file>", "write the run as one HTML report instead")
    .option("--no-open", "only print the address");
  add("graph [file]", "draw a procedure, as Mermaid or SVG", async (file, flags) =>
    (await import("../graph.js")).graph(file, flags),
  )
    .option("--format <format>", "mermaid or svg; by default, as --out ends, or mermaid")
    .option("--out <file>", "write it to a file");
}
