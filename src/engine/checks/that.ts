import { type Rule, truth } from "./rule.js";

export const that: Rule<"that"> = {
  test({ expression }, { facts }) {
    const holds = truth(expression, facts);
    if (holds === true) return undefined;
    return holds || { kind: "false", code: "that", cause: `\`${expression.source.trim()}\` is false` };
  },
};
