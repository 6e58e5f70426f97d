import type { ItemState } from "../engine/item/state.js";
import { statusOf } from "../engine/run/state.js";
import { instructions } from "../engine/words/notices.js";
import { everAllowed, LIMIT_NAMES, type Limits, metered, type Procedure } from "../procedure/model.js";
import type { Briefing, Standing, Status } from "../protocol/operator.js";
import { BUILT_IN_TOOLS } from "../protocol/tools.js";
import type { Session } from "./session.js";

/** What people and runners are shown of a run. */

const MARGIN_SECONDS = 60;
/** An edit can void a check twice before a request gives up on it. */
const RERUNS = 3;
const PATIENCE_MAX_SECONDS = 7 * 24 * 3600;

export function statusView({ record, ledger: { run }, procedure }: Session): Status {
  const status = statusOf(run);
  return {
    run: record.id,
    status,
    counts: run.counts,
    procedure: procedure.name,
    reason: status === "incomplete" ? (run.halted ?? "its runner had ended before these items were ready") : null,
    spent: run.spent,
  };
}

/** The items that have started and are not done, those that need a person first. */
export function standings({ ledger }: Session, limit: number): Standing[] {
  const items = ledger
    .keys(["waiting", "paused", "active", "answered", "pending", "failed"], limit)
    .map((key) => ledger.item(key));
  return items
    .filter(({ attempt }) => attempt > 0)
    .slice(0, limit)
    .map(standingOf);
}

export async function briefing({ record, procedure, servers }: Session): Promise<Briefing> {
  const { tools, problems } = await servers.catalog();
  return {
    workspace: record.definition.workspace,
    instructions: instructions(procedure),
    builtIn: BUILT_IN_TOOLS.filter((tool) => everAllowed(procedure, tool)),
    fronted: [...tools.keys()].filter((tool) => everAllowed(procedure, tool)),
    limits: describeLimits(procedure),
    metered: metered(procedure),
    patienceSeconds: patience(procedure),
    problems,
  };
}

function standingOf({
  key,
  status,
  position,
  attempt,
  wait,
  reason,
  failure,
  history,
  lastRefusal,
}: ItemState): Standing {
  return {
    key,
    status,
    state: position.state,
    attempt,
    wait,
    reason: reason ?? failure?.reason ?? null,
    evidence: Object.fromEntries(Object.entries(position.calls).map(([tool, calls]) => [tool, calls.length])),
    notes: history.filter(({ kind }) => kind === "note").map(({ text }) => text),
    lastRefusal: lastRefusal?.cause ?? null,
  };
}

function describeLimits({ limits, states, retries }: Procedure): string[] {
  const describe = (scope: string, set: Limits, ...more: string[]): string[] => {
    const parts = [...LIMIT_NAMES.flatMap((name) => (set[name] === undefined ? [] : `${name} ${set[name]}`)), ...more];
    if (set.onward) parts.push(`then ${set.onward}`);
    return parts.length > 0 ? [`${scope}: ${parts.join(", ")}`] : [];
  };
  return [
    ...describe("each item", limits.item, `retries ${retries}`),
    ...[...states.values()].flatMap((state) => describe(`state ${state.name}`, state.limits)),
    ...describe("the run", limits.run),
  ];
}

/** An upper bound on the jobs of one request, so that a host's own deadline can be set beyond it. */
function patience({ checks, states, servers }: Procedure): number {
  const call = Math.max(0, ...Object.values(servers).map(({ timeout = 0 }) => timeout));
  const checking = checks.map((check) =>
    check.kind === "command" ? check.command.seconds : check.kind === "judge" ? check.seconds : 0,
  );
  const entering = [...states.values()].flatMap(({ enter }) =>
    enter.map((step) => (step.kind === "command" ? step.command.seconds : call)),
  );
  const total = [...checking, ...entering].reduce((sum, seconds) => sum + seconds * RERUNS, call + MARGIN_SECONDS);
  return Math.min(Math.ceil(total), PATIENCE_MAX_SECONDS);
}
