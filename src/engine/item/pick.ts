import type { Picking } from "../../procedure/model.js";
import { render } from "../../procedure/template.js";
import { canonical } from "../../protocol/json.js";
import { clip, quoted } from "../messages/clip.js";
import { choicePrompt } from "../messages/judge.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { mergeWinner } from "./merge.js";
import type { Child, ChildGroup } from "./state.js";

/** A judge's reply that can't be read is worth asking for again, since all the attempts hang on it. */
const JUDGE_TRIES = 3;

/** Picks among the done candidates, and keeps the winner's files. A tie goes to the earliest. */
export function pickWinner(decision: Decision, pick: Picking, childGroup: ChildGroup): CheckFailure | undefined {
  const done = childGroup.children.filter(({ status }) => status === "done");
  if (childGroup.winner === undefined) {
    const choice = choose(decision, pick, done);
    if ("cause" in choice) return choice;
    decision.emit({ type: "picked", key: choice.winner?.key ?? null, reason: choice.reason });
  }
  const winner = done.find(({ key }) => key === decision.item.childGroup?.winner);
  const failed = winner && mergeWinner(decision, winner);
  if (!failed) decision.emit({ type: "step_done" });
  return failed;
}

function choose(
  decision: Decision,
  pick: Picking,
  done: readonly Child[],
): { winner?: Child; reason: string } | CheckFailure {
  if (done.length === 0) return { reason: "no attempt succeeded" };
  if (pick.by === "first") return { winner: done[0], reason: "it succeeded first" };
  if (pick.by === "judge")
    return done.length === 1 ? { winner: done[0], reason: "it alone succeeded" } : judged(decision, pick, done);
  const votes = ({ measure = null }: Child): number =>
    done.filter((other) => canonical(other.measure ?? null) === canonical(measure)).length;
  const weight = (child: Child): number => (pick.by === "vote" ? votes(child) : Number(child.measure));
  const winner = done.reduce((best, child) => (weight(child) > weight(best) ? child : best));
  const measure = quoted(winner.measure ?? null);
  return {
    winner,
    reason: pick.by === "vote" ? `${votes(winner)} of ${done.length} voted for ${measure}` : `it scored ${measure}`,
  };
}

function judged(
  decision: Decision,
  pick: Picking & { by: "judge" },
  done: readonly Child[],
): { winner?: Child; reason: string } | CheckFailure {
  const { visit } = decision.item.position;
  const candidates = done.map(({ output, files }) => {
    const diff = files && decision.ask(`diff ${files.id}`, { kind: "diff", change: files });
    return { output, changes: diff && ("value" in diff ? diff.value : `(they could not be read: ${diff.problem})`) };
  });
  const prompt = choicePrompt(render(pick.criteria, decision.facts()), decision.item.data, candidates);
  let problem = "";
  for (let tries = 0; tries < JUDGE_TRIES; tries++) {
    const answer = decision.ask(`choose ${visit} ${tries}`, {
      kind: "choose",
      model: pick.model,
      prompt,
      count: done.length,
      seconds: pick.seconds,
    });
    if ("value" in answer) return { winner: done[answer.value.index], reason: clip(answer.value.reason, 1000) };
    ({ problem } = answer);
  }
  return { kind: "error", code: "pick", cause: `the judge chose no attempt: ${problem}` };
}
