import type { Operator } from "../client/operator.js";
import type { Standing } from "../views/terminal/status.js";

const ITEMS_SHOWN_MAX = 20;

export async function standingOf(operator: Operator, run: string, limit = ITEMS_SHOWN_MAX): Promise<Standing> {
  const standing = await operator.call("standing", { run, limit });
  return standing.counts.failed > 0 ? { ...standing, failures: await operator.page("causes", { run }) } : standing;
}
