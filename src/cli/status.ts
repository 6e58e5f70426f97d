import { exitCodeOf, summary } from "../report/status.js";
import { connect, type Printing, print } from "./common.js";

const STANDINGS_SHOWN_MAX = 20;

export async function status(run: string | undefined, flags: Printing): Promise<number> {
  const operator = connect();
  const current = await operator.call("status", { run });
  const items = await operator.call("standings", { run: current.run, limit: STANDINGS_SHOWN_MAX });
  const plans = await operator.call("trees", { run: current.run });
  print(flags, { ...current, items, plans }, summary(current, items, plans));
  return exitCodeOf(current);
}
