import { own, valueAt } from "../../protocol/json.js";
import { identifies } from "../item/sameness.js";
import type { Evidence } from "../item/state.js";
import type { Checker } from "./checker.js";

export const called: Checker<"called"> = {
  test(check, { decision, subject, position }) {
    const from = check.since === undefined ? 0 : (own(position.entered, check.since) ?? Infinity);
    const agrees = ({ args }: Evidence, path: string): boolean => {
      const [earlier, now] = [valueAt(args, path), valueAt(subject.args ?? {}, path)];
      return earlier !== undefined && now !== undefined && identifies(earlier, now);
    };
    const counts = (call: Evidence): boolean =>
      // What an earlier attempt did irreversibly can't be done again, so it always counts.
      (call.seq > from || (call.irreversible && call.attempt < decision.item.attempt)) &&
      check.same.every((path) => agrees(call, path));
    const made = Object.entries(position.calls);
    const lacking = check.tools.filter(
      (tool) => !made.some(([name, calls]) => tool.matches(name) && calls.findLast(counts)),
    );
    if (lacking.length === 0) return undefined;
    const names = lacking.map(({ text }) => text).join(", ");
    const same = check.same.length > 0 ? ` with the same ${check.same.join(" and ")}` : "";
    const since = check.since === undefined ? "" : ` since state "${check.since}" was entered`;
    return {
      kind: "missing",
      code: "called",
      cause: `there is no accepted call of ${names}${same}${since}`,
      next: `call ${names}${same}`,
    };
  },
};
