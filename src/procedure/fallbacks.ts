import { type Check, labelOf } from "./checks.js";
import type { Path } from "./document.js";
import type { Procedure, State } from "./model.js";
import { bareName } from "./tools.js";

/** A way out of a state by an `else`. One of an `enter` step has no `check`. */
export interface FallbackArrow {
  id: string;
  path: Path;
  to: string;
  label: string;
  check?: Check;
}

export function fallbacksOf({ contracts, syntax }: Procedure, { name, enter, next, allow }: State): FallbackArrow[] {
  const steps = [syntax.states[name]?.enter ?? []].flat().flatMap((step, i) => {
    if (step === "fresh" || step.else === undefined) return [];
    return { path: ["states", name, "enter", i], to: step.else, label: `${step.call ?? "its command"} fails` };
  });
  const called = enter.flatMap((step) => (step.kind === "call" ? step.tool : []));
  const callable = contracts.filter(
    ({ tool }) =>
      [...called, ...allow.map((entry) => entry.tool.text)].some(
        (text) => tool.matches(text) || bareName(tool.text) === bareName(text),
      ) || allow.some((entry) => entry.tool.matches(tool.text)),
  );
  const checks = [
    ...next.flatMap(({ require }) => require),
    ...callable.flatMap(({ require, expect }) => [...require, ...expect]),
  ];
  const failing = checks.flatMap((check) =>
    check.else === undefined ? [] : { path: check.path, to: check.else, label: labelOf(check), check },
  );
  return [...steps, ...failing].map(({ path, ...arrow }) => {
    const own = [...path, "else"];
    return { ...arrow, id: own.join("."), path: own };
  });
}
