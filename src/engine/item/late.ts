import { bareName } from "../../procedure/tools.js";
import type { Json } from "../../protocol/json.js";
import { excerpt, quoted } from "../messages/clip.js";
import type { Decision } from "./decision.js";
import { effectsOf, isSameTool } from "./repeats.js";
import { sameArguments } from "./sameness.js";
import { type Closed, hasEnded } from "./state.js";

/**
 * Tells a person that the tool's own answer, which came late, goes against what was decided about its call. Where the
 * item may already have built on that decision, it also waits for them.
 */
export function reportOverturned(decision: Decision, { call, ran, by }: Closed, answer: Json): void {
  const { status, wait, childGroup } = decision.item;
  const { merging } = decision.item.files;
  const again = effectsOf(decision.item).some(
    ({ tool, args, seq }) =>
      isSameTool(tool, call.tool) && (seq > call.seq || (seq < call.seq && sameArguments(args, call.args))),
  );
  const decided = `${by ?? "Its first answer"} said that ${bareName(call.tool)} ${quoted(call.args)} ${ran ? "ran" : "did not run"}`;
  const text = ran
    ? `${decided}, but a late answer shows that it did not: ${excerpt(answer, 300)}`
    : `${decided}, but a late result shows that it did: ${excerpt(answer, 300)}${again ? " The tool was called again meanwhile, so it may have acted twice." : ""}`;
  decision.emit({ type: "outcome_overturned", agent: call.agent, id: call.id, text });
  if ((ran || again) && !hasEnded(status) && !wait && !merging && childGroup?.over !== false)
    decision.emit({ type: "waiting", wait: { kind: "question", text: `${text} How should it go on?` } });
}
