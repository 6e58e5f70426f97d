import { type Checker, truth } from "./checker.js";

export const that: Checker<"that"> = {
  test({ expression }, { facts }) {
    const holds = truth(expression, facts);
    if (holds === true) return undefined;
    return holds || { kind: "false", code: "that", cause: `\`${expression.source.trim()}\` is false` };
  },
};
