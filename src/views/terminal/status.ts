import type { Usage } from "../../protocol/agent.js";
import type { Causes } from "../../protocol/analysis.js";
import { ITEM_STATUSES } from "../../protocol/events.js";
import type { ItemSummary, Status, TreeNode } from "../../protocol/operator.js";
import { causeLines } from "./causes.js";
import { keptText } from "./kept.js";
import { actionText, itemCommand, remedies } from "./remedies.js";
import { facts, moment, oneLine, span, typed } from "./text.js";

const LISTED_MAX = 5;

export function exitCodeOf({ status, counts }: Status): number {
  if (status !== "finished") return 3;
  return counts.failed + counts.skipped > 0 ? 1 : 0;
}

export function costOf({ tokens, usd }: Usage): string {
  const count = `${tokens.toLocaleString("en-US")} tokens`;
  return usd > 0 ? `$${usd.toFixed(usd < 0.1 ? 4 : 2)}, ${count}` : count;
}

export function countsOf({ counts }: Pick<Status, "counts">): string {
  const others = ITEM_STATUSES.filter((status) => status !== "done" && counts[status] > 0).map(
    (status) => `${counts[status]} ${status}`,
  );
  return [`${counts.done} of ${counts.total} done`, ...others].join(", ");
}

/** A run as `pawl status` shows it. `failures` is there once any item has failed. */
export type Standing = Status & { items: ItemSummary[]; plans: TreeNode[]; failures?: Causes };

/** What is done, what remains, what was learned on the rest, and what a person can do next. */
export function summary({ items, plans, failures, ...status }: Standing): string {
  const { run, reason, spent, counts } = status;
  const used = [`${spent.calls} calls`, span(spent.minutes * 60), ...(spent.tokens > 0 ? [costOf(spent)] : [])];
  const lines = [
    `Run ${run} is ${status.following ? "following" : status.status}: ${countsOf(status)} (${used.join(", ")}).`,
  ];
  const models = Object.entries(status.models ?? {});
  if (models.length > 1) lines.push(...models.map(([model, usage]) => `  ${oneLine(model)}: ${costOf(usage)}`));
  if (reason) lines.push(`It stopped because ${reason.replace(/\.$/, "")}.`);
  if (status.sleep)
    lines.push(`It waits for its provider until ${moment(status.sleep.until)}: ${oneLine(status.sleep.problem)}`);
  if (status.revision) lines.push(`It follows revision ${status.revision} of its procedure.`);
  if (status.undelivered)
    lines.push(
      `Its webhook has not taken ${status.undelivered.count} of its notices: ${status.undelivered.problem}. Pawl keeps trying.`,
    );
  if (status.observed !== undefined)
    lines.push(
      `It is only observed: ${status.observed} actions would have been refused. \`pawl log ${run}\` shows them.`,
    );
  if (status.kept) {
    const { count, latest } = status.kept;
    lines.push(
      "",
      `Pawl keeps ${count === 1 ? "a copy" : `${count} copies`} of files, which \`pawl restore --run ${run}\` lists:`,
    );
    lines.push(...latest.map((copy) => `  ${oneLine(copy.key)}: ${keptText(copy, 5)}`));
  }
  for (const plan of plans) lines.push("", ...tree(plan));
  const byCauseOnly = failures !== undefined && counts.failed > LISTED_MAX;
  const listed = byCauseOnly ? items.filter((item) => item.status !== "failed") : items;
  const hasPatches = status.commits !== undefined;
  for (const standing of listed) lines.push("", ...describe(standing, run, hasPatches));
  if (failures && (byCauseOnly || failures.causes.length < failures.grouped))
    lines.push("", ...causeLines(run, counts.failed, failures, hasPatches));
  const unlisted =
    counts.waiting +
    (byCauseOnly ? 0 : counts.failed) -
    listed.filter((item) => item.status === "waiting" || item.status === "failed").length;
  if (unlisted > 0) lines.push("", `${unlisted} more are listed by \`pawl results ${run}\`.`);
  if (status.commits) lines.push("", ...commitLines(status, status.commits));
  if (status.status === "incomplete") lines.push("", `Carry on with: pawl resume ${run}`);
  if (status.status === "waiting" && !status.following)
    lines.push("", `Once answered, carry on with: pawl resume ${run}`);
  return lines.join("\n");
}

function commitLines({ run, counts }: Status, { branch, from }: NonNullable<Status["commits"]>): string[] {
  const { done, skipped } = counts;
  const others =
    skipped > 0
      ? [
          `\`pawl results ${run}\` says why ${skipped} ${skipped === 1 ? "was" : "were"} skipped, and \`pawl diff KEY\` shows any item's patch.`,
        ]
      : [];
  if (done === 0) return ["Nothing has been committed.", ...others];
  if (branch === null)
    return [`Each done item is a commit on its own branch, which \`pawl results ${run}\` names.`, ...others];
  return [
    `${done === 1 ? "One commit is" : `${done} commits are`} on the branch ${branch}. Your checkout is as it was.`,
    `  see:  git log --stat ${typed(`${from.slice(0, 12)}..${branch}`)}`,
    `  take: git merge ${typed(branch)}`,
    ...others,
  ];
}

function tree({ key, status, state, note, children, more }: TreeNode, parent = ""): string[] {
  const where = state && (status === "active" || status === "waiting") ? ` in "${state}"` : "";
  const branches = [...children.map((child) => tree(child, `${key}/`)), ...(more > 0 ? [[`${more} more`]] : [])];
  const drawn = branches.flatMap((lines, i) => {
    const [first, rest] = i === branches.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    return lines.map((line, row) => (row === 0 ? first : rest) + line);
  });
  return [`${oneLine(key.slice(parent.length))}  ${status}${where}${note ? `: ${oneLine(note, 100)}` : ""}`, ...drawn];
}

function describe(
  { key, parent, status, state, attempt, wait, reason, evidence, notes, lastRefusal }: ItemSummary,
  run: string,
  hasPatch: boolean,
): string[] {
  const calls = Object.entries(evidence).map(([tool, count]) => (count > 1 ? `${tool} ×${count}` : tool));
  const [first, ...others] = wait
    ? remedies({ id: wait.id ?? "", run, key, kind: wait.kind })
    : status === "failed"
      ? [itemCommand("retry", parent ?? key, run)]
      : [];
  const lines = facts([
    ["reason", reason],
    ["asks", wait?.text],
    ["action", wait?.kind === "approval" && actionText(wait.action)],
    ["evidence", calls.join(", ")],
    ...notes.map((note): [string, string] => ["its note", note]),
    ["last refusal", !reason && lastRefusal],
    ["its patch", hasPatch && status === "failed" && itemCommand("diff", key, run)],
    ["next", first],
    ...others.map((command): [string, string] => ["or", command]),
    ["or", wait?.kind === "pause" && `pawl resume ${run}`],
  ]);
  const head = `${oneLine(key)}: ${status} in state "${state}"${attempt > 1 ? `, attempt ${attempt}` : ""}`;
  return [head, ...lines];
}
