import { runBranch } from "../engine/item/branch.js";
import { type Child, type ItemState, waitId } from "../engine/item/state.js";
import { instructions } from "../engine/messages/notices.js";
import { isFollowed, statusOf } from "../engine/run/state.js";
import { kindOf } from "../procedure/checks.js";
import {
  delegationOf,
  everAllowed,
  family,
  isIrreversible,
  needsOf,
  sharesFiles,
  statesOf,
  usesWorktrees,
  worksApart,
} from "../procedure/family.js";
import {
  allows,
  callsOnEntry,
  contractsFor,
  HOOK_SECONDS,
  LIMIT_NAMES,
  type Limits,
  type Procedure,
  SETUP_SECONDS,
} from "../procedure/model.js";
import { toolPattern } from "../procedure/tools.js";
import type { Briefing, ItemSummary, Sleep, Status, TreeNode } from "../protocol/operator.js";
import { BUILT_IN_TOOLS } from "../protocol/tools.js";
import type { Session } from "../runtime/session.js";

/** What people and runners are shown of a run. */

const MARGIN_SECONDS = 600;
/** For a snapshot, a merge or a pick. */
const STEP_SECONDS = 300;
const TREES_MAX = 10;
const CHILDREN_SHOWN_MAX = 50;
/** An edit can void a check twice before a request gives up on it. */
const RERUNS = 3;
const PATIENCE_MAX_SECONDS = 7 * 24 * 3600;

export function statusView(session: Session): Status {
  const { record, procedure } = session;
  const { run, secrets } = session.repository;
  const sleep = sleepOf(session);
  const status = statusOf(run);
  // A followed run can be stopped with no item left.
  const stopped = status === "incomplete" || (run.dispatch.follow && run.halted !== null);
  return {
    run: record.id,
    status,
    counts: run.counts,
    procedure: procedure.name,
    reason: stopped ? (secrets.hide(run.halted) ?? "its runner had ended before these items were ready") : null,
    ...(stopped && run.haltCode && { code: run.haltCode }),
    spent: run.spent,
    ...(run.models && { models: run.models }),
    ...(isFollowed(run) && { following: true }),
    ...(sleep && { sleep }),
    ...(run.dispatch.upTo !== null && { upTo: run.dispatch.upTo }),
    ...(run.revision && { revision: run.revision }),
    ...(record.definition.head && {
      commits: { branch: runBranch({ run: record.id, procedure }), from: record.definition.head },
    }),
    ...(record.definition.observe && { observed: run.flagged ?? 0 }),
  };
}

export function sleepOf({ sleep, running, hearsRunner, repository }: Session): Sleep | undefined {
  if (!sleep || !running || !hearsRunner) return undefined;
  return { until: Math.round(sleep.until), problem: repository.secrets.hide(sleep.problem) };
}

/** The items that have started and are not done, those that need a person first. */
export function itemSummaries({ repository, record }: Session, limit: number): ItemSummary[] {
  const items = repository
    .keys(["waiting", "paused", "active", "answered", "fresh", "started", "failed"], limit)
    .map((key) => repository.item(key));
  return items
    .filter(({ attempt }) => attempt > 0)
    .slice(0, limit)
    .map((item) => {
      const standing = repository.secrets.hideInRecord(itemSummaryOf(item));
      return { ...standing, wait: standing.wait && { ...standing.wait, id: waitId(record.id, item) } };
    });
}

/** The plans under way, or if there are none the first of the batch's. */
export function trees({ repository, procedure }: Session, first: () => readonly string[]): TreeNode[] {
  if (![...procedure.states.values()].some(delegationOf)) return [];
  const live = repository.keys(["delegated", "waiting", "active", "failed"], TREES_MAX * 10);
  const roots = [...new Set([...live, ...first()])]
    .map((key) => repository.item(key))
    .filter(({ origin, childGroup }) => !origin && childGroup);
  const find = (key: string): ItemState | undefined => (repository.has(key) ? repository.item(key) : undefined);
  return repository.secrets.hideInRecord(
    roots.slice(0, TREES_MAX).map((root) => treeOf(root, find, CHILDREN_SHOWN_MAX)),
  );
}

/** An item with its latest plan, after the tasks that earlier plans got done, and at most `max` children at each level. */
export function treeOf(
  { key, status, position, attempt, reason, wait, childGroup, kept }: ItemState,
  find: (key: string) => ItemState | undefined,
  max: number,
): TreeNode {
  const latest = childGroup?.children ?? [];
  const planned = new Set(latest.map((child) => child.key));
  const earlier = new Set(Object.keys(kept).map((name) => (JSON.parse(name) as [state: string, key: string])[1]));
  const all: Array<Pick<Child, "key" | "status" | "needs" | "reason">> = [
    ...[...earlier]
      .filter((name) => !planned.has(name))
      .map((name) => ({ key: name, status: "done" as const, needs: [], reason: "from an earlier plan" })),
    ...latest,
  ];
  // In a long plan, what is not done comes before the cut.
  const shown =
    all.length > max
      ? all.toSorted((a, b) => Number(a.status === "done") - Number(b.status === "done")).slice(0, max)
      : all;
  const children = shown.map((child): TreeNode => {
    const full = `${key}/${child.key}`;
    const leaf = { key: full, state: null, children: [], more: 0 };
    if (child.status === "blocked")
      return { ...leaf, status: "blocked", note: child.needs.length > 0 ? `needs ${child.needs.join(", ")}` : null };
    const started = child.status === "skipped" ? undefined : find(full);
    const node = started ? treeOf(started, find, max) : { ...leaf, status: "pending" as const, note: null };
    return child.status === "running"
      ? node
      : { ...node, status: child.status, note: child.key === childGroup?.winner ? "picked" : child.reason };
  });
  return {
    key,
    status,
    state: attempt > 0 ? position.state : null,
    note: reason ?? wait?.text ?? null,
    children,
    more: all.length - shown.length,
  };
}

export async function briefing({ repository, record, procedure, servers }: Session): Promise<Briefing> {
  const { tools, problems } = await servers.catalog();
  return {
    workspace: record.definition.workspace,
    instructions: instructions(procedure),
    builtIn: BUILT_IN_TOOLS.filter((tool) => everAllowed(procedure, tool)),
    proxied: [...tools.keys()].filter((tool) => everAllowed(procedure, tool)),
    onEntry: [...tools.keys()].filter((tool) => family(procedure).some((member) => isCalledOnEntry(member, tool))),
    limits: describeLimits(procedure),
    ...needsOf(procedure),
    revision: repository.run.revision ?? 1,
    patienceSeconds: patience(procedure, repository.run.dispatch.runner?.launch.jobs ?? 1),
    apart: worksApart(procedure),
    sharesFiles: sharesFiles(procedure),
    unbound: [...tools.keys()].filter((tool) => actsOnSharedSession(procedure, tool)),
    problems,
    secretWarnings: servers.secrets.warnings,
  };
}

function isCalledOnEntry({ states }: Procedure, tool: string): boolean {
  return [...states.values()].flatMap(callsOnEntry).some((called) => toolPattern(called).matches(tool));
}

/** Whether an irreversible tool may act on whatever another context last opened on its server. */
function actsOnSharedSession(root: Procedure, tool: string): boolean {
  const { session, openapi } = root.servers[tool.split(".")[0] ?? ""] ?? {};
  if (session === "context" || openapi !== undefined || !isIrreversible(root, tool)) return false;
  const calls = (member: Procedure): boolean =>
    isCalledOnEntry(member, tool) || [...member.states.values()].some((state) => allows(state, tool));
  return family(root).some(
    (member) => calls(member) && contractsFor(member, tool).every(({ bind }) => bind.size === 0),
  );
}

function itemSummaryOf({
  key,
  origin,
  status,
  position,
  attempt,
  wait,
  reason,
  failure,
  history,
  inState: { lastRefusal, checkError },
  calls: { overturned },
}: ItemState): ItemSummary {
  return {
    key,
    status,
    parent: origin?.parent ?? null,
    state: position.state,
    attempt,
    wait,
    reason: [reason ?? failure?.reason ?? checkError, ...overturned].filter(Boolean).join("; ") || null,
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
function patience(root: Procedure, jobs: number): number {
  const { servers } = root;
  const checks = family(root).flatMap((procedure) => procedure.checks);
  const steps = statesOf(family(root)).flatMap(({ enter }) => enter);
  const call = Math.max(0, ...Object.values(servers).map(({ timeout = 0 }) => timeout));
  // A merge runs its commands again, and may wait while those of every other job do.
  const runs = usesWorktrees(root) ? jobs + 1 : 1;
  const checking = checks.map(
    (check) => (kindOf(check).seconds?.(check) ?? 0) * (kindOf(check).needs === "files" ? runs : 1),
  );
  const entering = steps.map((step) => (step.kind === "command" ? step.command.seconds : Math.max(call, STEP_SECONDS)));
  const total = [...checking, ...entering].reduce((sum, seconds) => sum + seconds * RERUNS, call + MARGIN_SECONDS);
  const landing = (root.setup === undefined ? 0 : SETUP_SECONDS) + (root.commit ? HOOK_SECONDS * 3 : 0);
  return Math.min(Math.ceil(total + landing), PATIENCE_MAX_SECONDS);
}
