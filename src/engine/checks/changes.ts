import { matchesGlobs, normalizePath } from "../../procedure/paths.js";
import { render, type Template } from "../../procedure/template.js";
import { baseOf } from "../item/look.js";
import { folderOf } from "../item/state.js";
import { listed } from "../messages/clip.js";
import type { Checker } from "./checker.js";
import { fillGlobs } from "./unchanged.js";

/** `firstFailure` has looked at the files by now. */
export const changes: Checker<"changes"> = {
  test(check, { decision, facts }) {
    const { item } = decision;
    const [base, { seen }] = [baseOf(item), item.files];
    if (base === undefined || !seen) return { kind: "missing", code: "changes", cause: "its files have not been read" };
    const [only, protect] = [check.only && fillGlobs(check.only, facts), fillGlobs(check.protect, facts)];
    if (only && "cause" in only) return only;
    if ("cause" in protect) return protect;
    const root = normalizePath(decision.config.workspace);
    const matches = (path: string, globs: string[]): boolean => matchesGlobs(`${root}/${path}`, globs, root);
    const offences = seen.changes.flatMap(({ path, kind }) => {
      if (kind !== "added" && matches(path, protect)) return { path, text: `${path} was ${kind}, and is protected` };
      return only && !matches(path, only)
        ? { path, text: `${path} was ${kind}, and is not this item's to change` }
        : [];
    });
    if (offences.length === 0) return undefined;

    const paths = offences.map(({ path }) => path);
    const job = { kind: "put_back", folder: folderOf(item), base, tree: seen.tree, paths } as const;
    const answer = decision.ask(`put back ${check.id} ${seen.tree}`, job);
    if ("value" in answer) decision.emit({ type: "files_put_back", paths, tree: seen.tree });
    const them = paths.length === 1 ? "that file" : "those files";
    const outcome =
      "value" in answer
        ? `Pawl has put ${them} back, and kept a copy`
        : `Pawl could not put ${them} back: ${answer.problem}`;
    return {
      kind: "false",
      code: "changes",
      cause: `${listed(offences.map(({ text }) => text))}. ${outcome}`,
      next: `do the work without changing ${them}, and try again`,
    };
  },
  asks({ only, protect }, facts) {
    const named = (globs: Template[]): string => globs.map((glob) => render(glob, facts)).join(", ");
    return [
      only && `only ${named(only) || "nothing"} may change`,
      protect.length > 0 && `the existing files of ${named(protect)} must stay as they are`,
    ]
      .filter(Boolean)
      .join("; ");
  },
};
