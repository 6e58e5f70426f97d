import type { CheckOf } from "../../procedure/checks.js";
import type { Facts } from "../../procedure/expression/index.js";
import { globOf } from "../../procedure/paths.js";
import { fillEach, render, type Template } from "../../procedure/template.js";
import { own } from "../../protocol/json.js";
import type { Decision } from "../item/decision.js";
import { type CheckFailure, failureOf } from "../item/failure.js";
import { listed } from "../messages/clip.js";
import { type Checker, unsettled } from "./checker.js";

export const unchanged: Checker<"unchanged"> = {
  test(check, { decision, subject, facts }) {
    const before = own(decision.item.files.snapshots, check.id);
    if (!before) return { kind: "missing", code: "unchanged", cause: `state "${check.since}" has not been entered` };
    const now = unsettled(decision, subject) ?? hashFiles(decision, check, facts, check.id, Object.keys(before));
    if ("cause" in now) return now;
    const changes = [...new Set([...Object.keys(before), ...Object.keys(now.files)])].flatMap((path) => {
      const [was, is] = [own(before, path), own(now.files, path)];
      // What a rebase has brought in is not the agent's change.
      if (was === is || own(decision.item.files.worktree?.hashes ?? {}, path) === (is ?? null)) return [];
      return `${path} was ${was === undefined ? "added" : is === undefined ? "deleted" : "changed"}`;
    });
    if (changes.length === 0) return undefined;
    const state = check.since ?? decision.item.position.state;
    return {
      kind: "false",
      code: "unchanged",
      cause: `${listed(changes)} since state "${state}" was entered`,
      next: "put those files back as they were",
    };
  },
  asks: ({ globs }, facts) => `${globs.map((glob) => render(glob, facts)).join(", ")} must be unchanged`,
};

export function hashFiles(
  decision: Decision,
  check: CheckOf<"unchanged">,
  facts: Facts,
  id: string,
  known?: string[],
): { files: Record<string, string> } | CheckFailure {
  const globs = fillGlobs(check.globs, facts);
  if ("cause" in globs) return globs;
  const answer = decision.ask(id, { kind: "hash", cwd: decision.workspace, globs, known }, { fragile: true });
  return "problem" in answer
    ? { kind: "error", code: "unchanged", cause: `${listed(globs)} could not be read: ${answer.problem}` }
    : { files: answer.value };
}

export function fillGlobs(templates: readonly Template[], facts: Facts): string[] | CheckFailure {
  const globs: string[] = [];
  for (const template of templates) {
    const filled = fillEach(template, facts);
    if (!filled.ok) return failureOf(filled, "a template");
    globs.push(...filled.value.map(globOf));
  }
  return globs;
}
