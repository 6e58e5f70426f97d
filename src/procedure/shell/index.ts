export { type ShellRule, whyNotAllowed } from "./match.js";
export { commandsOf, parseShell, type ShellScript } from "./parse.js";
export { patternProblem, type ShellPattern } from "./pattern.js";
