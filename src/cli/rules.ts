import { rulesText } from "../views/terminal/analysis.js";
import { connect, type Printing, print, runMeant, type Subcommand } from "./common.js";

export const subcommand: Subcommand = { action: rules };

async function rules(name: string | undefined, flags: Printing): Promise<void> {
  const operator = connect();
  const costs = await operator.page("rules", { run: await runMeant(operator, name) });
  print(flags, costs, rulesText(costs));
}
