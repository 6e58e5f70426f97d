import type { Path } from "../document.js";
import type { Delegation, Picking } from "../model.js";
import type { StateSyntax } from "../syntax.js";
import type { Context } from "./context.js";

const JUDGE_SECONDS = 300;

/** A state's `each` or `best_of`. */
export function compileDelegation(context: Context, path: Path, { each, best_of: best }: StateSyntax): Delegation[] {
  if (each && best)
    context.file.report(
      [...path, "best_of"],
      "bad-state",
      'one state has both "each" and "best_of"',
      "give each a state of its own",
      "key",
    );
  const child = (at: Path, syntax: NonNullable<typeof each | typeof best>): Pick<Delegation, "procedure" | "with"> => ({
    procedure: context.read([...at, "procedure"], "child", syntax.procedure),
    with: context.expressions([...at, "with"], syntax.with),
  });
  if (each) {
    const at = [...path, "each"];
    const { key, needs } = each;
    return [{ ...child(at, each), kind: "each", of: context.expression([...at, "of"], each.of), key, needs }];
  }
  if (!best) return [];
  const at = [...path, "best_of"];
  const attempts = { ...child(at, best), n: context.expression([...at, "n"], best.n) };
  return [{ ...attempts, kind: "best_of", pick: compilePick(context, [...at, "pick"], best.pick) }];
}

function compilePick(context: Context, path: Path, pick: NonNullable<StateSyntax["best_of"]>["pick"]): Picking {
  if (pick === "first") return { by: "first" };
  const { vote, lead, highest, judge, model } = pick;
  if (
    [vote, highest, judge].filter((way) => way !== undefined).length !== 1 ||
    (model !== undefined && judge === undefined) ||
    (lead !== undefined && vote === undefined)
  ) {
    context.file.report(
      path,
      "wrong-value",
      "this is not one way to pick",
      "write first, { vote, lead }, { highest } or { judge, model }",
    );
  }
  if (judge !== undefined)
    return { by: "judge", criteria: context.template([...path, "judge"], judge), model, seconds: JUDGE_SECONDS };
  const by = vote === undefined ? "highest" : "vote";
  return { by, measure: context.expression([...path, by], vote ?? highest ?? 0, ["output"]), lead };
}
