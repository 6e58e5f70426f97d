import type { Operator } from "../client/operator.js";
import type { Binding } from "../hosts/binding.js";
import type { Guard } from "../hosts/guards.js";
import type { RunRequest } from "../open/index.js";
import { UNDRIVEN } from "../protocol/events.js";
import type { RunAccess } from "../protocol/operator.js";

/** The run behind a conversation that `pawl guard` holds. */

export function guardRequest(
  { workspace, procedure }: Omit<Guard, "installed">,
  warn: (text: string) => void,
): RunRequest {
  const { env } = process;
  const judge = env.PAWL_JUDGE ? { model: env.PAWL_JUDGE } : undefined;
  return { procedure, workspace, env, judge, judgeOption: "PAWL_JUDGE=PROVIDER/MODEL in the environment", warn };
}

/** It has no items yet, since the engine adds one for each turn. */
export async function openGuardRun(
  guard: Guard,
  operator: Operator,
): Promise<{ access: RunAccess; kind: Binding["guard"] }> {
  const { checkRun } = await import("../open/index.js");
  const { procedure, definition } = await checkRun(guardRequest(guard, () => {}));
  const { run, url, token } = await operator.open({
    definition: { ...definition, guard: true },
    items: [],
    dispatch: UNDRIVEN,
    env: process.env,
    strict: true,
  });
  const states = [...procedure.states.values()];
  const speaks =
    procedure.instructions !== "" ||
    Object.keys(procedure.servers).length > 0 ||
    states.some((state) => state.do.length > 0 || state.next.some(({ on }) => on !== undefined && on !== "stop"));
  return { access: { run, url, token }, kind: speaks ? "briefed" : "silent" };
}
