import type { Commands } from "./commands.js";
import { driving, opening, quick } from "./flags.js";

export function running({ add, heading, hostArgs }: Commands): void {
  heading("Everyday:");
  add("demo", "watch a scripted agent cut corners, then be held to a procedure", async (flags) =>
    (await import("../demo.js")).demo(flags),
  );
  quick(
    add("init [example]", "write a procedure, or copy an example", async (name, flags) =>
      (await import("../init.js")).init(name, flags),
    ),
  ).option("--out <path>", "where to write it");
  driving(
    opening(
      add("run [file]", "drive an agent through the batch; arguments after -- go to the host", async (file, flags) =>
        (await import("../run.js")).run(file, flags, hostArgs),
      ),
    ),
  );
  driving(
    add("resume [run]", "carry on with a run, with its budgets renewed", async (run, flags) =>
      (await import("../resume.js")).resume(run, flags, hostArgs),
    ),
  ).option("--base-url <url>", "the address of the model's server");
}
