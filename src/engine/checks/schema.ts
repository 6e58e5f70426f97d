import type { Checker } from "./checker.js";

export const schema: Checker<"schema"> = {
  test(check, { subject }) {
    const problem = check.schema.problem(subject.result ?? null, "result");
    return problem ? { kind: "false", code: "schema", cause: problem } : undefined;
  },
};
