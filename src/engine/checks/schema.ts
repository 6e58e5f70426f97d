import type { Rule } from "./rule.js";

export const schema: Rule<"schema"> = {
  test(check, { subject }) {
    const problem = check.schema.problem(subject.result ?? null, "result");
    return problem ? { kind: "false", code: "schema", cause: problem } : undefined;
  },
};
