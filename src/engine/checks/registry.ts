import type { Check } from "../../procedure/checks.js";
import { approval } from "./approval.js";
import { called } from "./called.js";
import { changes } from "./changes.js";
import type { Checker } from "./checker.js";
import { command } from "./command.js";
import { grounded } from "./grounded.js";
import { judge } from "./judge.js";
import { quota } from "./quota.js";
import { schema } from "./schema.js";
import { that } from "./that.js";
import { unchanged } from "./unchanged.js";

const CHECKERS: { [Kind in Check["kind"]]: Checker<Kind> } = {
  approval,
  called,
  changes,
  command,
  grounded,
  judge,
  quota,
  schema,
  that,
  unchanged,
};

export function checkerOf({ kind }: Check): Checker<Check["kind"]> {
  return CHECKERS[kind] as Checker<Check["kind"]>;
}
