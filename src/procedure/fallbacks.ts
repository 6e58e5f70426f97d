import { type Check, labelOf } from "./checks.js";
import type { Path } from "./document.js";
import { allows, callsOnEntry, type Procedure, type State, writtenSteps } from "./model.js";
import { bareName } from "./tools.js";

/** A way out of a state by an `else`. One of an `enter` step has no `check`. */
export interface FallbackArrow {
  id: string;
  path: Path;
  to: string;
  label: string;
  check?: Check;
}

export function fallbacksOf(procedure: Procedure, state: State): FallbackArrow[] {
  const steps = writtenSteps(procedure, state.name).flatMap(({ path, call = "its command", else: to }) =>
    to === undefined ? [] : { path, to, label: `${call} fails` },
  );
  const named = [...callsOnEntry(state), ...state.allow.map(({ tool }) => tool.text)];
  const callable = procedure.contracts.filter(
    ({ tool }) =>
      named.some((text) => tool.matches(text) || bareName(tool.text) === bareName(text)) || allows(state, tool.text),
  );
  const checks = [
    ...state.next.flatMap(({ require }) => require),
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
