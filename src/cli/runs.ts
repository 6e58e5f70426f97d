import { countsOf } from "../views/terminal/status.js";
import { table } from "../views/terminal/table.js";
import { moment } from "../views/terminal/text.js";
import { connect, type Printing, print, type Subcommand } from "./common.js";

export const subcommand: Subcommand = { action: runs };

async function runs(flags: Printing): Promise<void> {
  const all = await connect().call("runs", {});
  const rows = all.map((run) => [
    run.run,
    run.following ? "following" : run.status,
    countsOf(run),
    moment(run.opened),
    run.workspace,
  ]);
  print(
    flags,
    all,
    all.length > 0
      ? table([["run", "status", "items", "opened (UTC)", "workspace"], ...rows])
      : "There are no runs yet.",
  );
}
