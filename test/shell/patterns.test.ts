// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell text
import { expect, test } from "vitest";
import { parseShell, patternProblem, type ShellPattern, whyNotAllowed } from "../../src/procedure/shell/index.js";

/** Even pieces are the author's text, odd ones are item values. */
const pattern = (...pieces: string[]): ShellPattern => pieces.map((text, at) => ({ text, literal: at % 2 === 1 }));
const admits = (rule: ShellPattern, text: string): boolean => whyNotAllowed(parseShell(text), [rule]) === null;

test.for([
  ["npm test *", "npm test", true],
  ["npm test *", `'npm' "te"st -- $FILE src/*.ts`, true],
  ["npm test *", "cd app && CI=1 LC_ALL=C npm test > log 2>&1", true],
  ["npm test *", "npm testx", false],
  ["npm test *", "'npm test'", false],
  ["npm test *", "npm $x", false],
  ["npm test *", "npm test | tail", false],
  ["npm test", "npm test x", false],
  ["npm run test:*", "npm run test:unit", true],
  ["npm run test:*", "npm run test:unit x", false],
  ["npm run test:*", "npm run test:$x", false],
  ["git * --dry-run", "git push origin --dry-run", true],
  ["git * --dry-run", "git push --dry-run origin", false],
  ["echo 'a *'", 'echo "a *"', true],
  ["echo 'a *'", "echo 'a b'", false],
  ["echo \\*", "echo *", false],
  ["*", "anything at all", true],
  ["*", "$cmd", false],
  ["*", "PATH=. ls", false],
  ["PORT=* npm start", "CI=1 PORT=80 npm start", true],
  ["PORT=* npm start", "npm start", false],
  ["MODE=dry make", "MODE=dry MODE=real make", false],
] as const)("%j against %j: %s", ([rule, text, expected]) => {
  expect(admits(pattern(rule), text)).toBe(expected);
});

test.for([
  ["a b.ts", "cat 'a b.ts'", true],
  ["a b.ts", "cat a b.ts", false],
  ["*", "cat '*'", true],
  ["*", "cat secret", false],
  ["it's; $x", `cat "it's; \\$x"`, true],
  ["", "cat ''", true],
  ["", "cat", false],
] as const)("item value %j against %j: %s", ([value, text, expected]) => {
  expect(admits(pattern("cat ", value), text)).toBe(expected);
});

test.for([
  "ls; rm x",
  "ls\nrm x",
  "ls || (rm x)",
  "ls |& { rm x; }",
  "if ls; then ls; elif ls; then rm x; fi",
  "case a in $(rm x)) ls;; esac",
  "for f in $(rm x); do ls; done",
  "until ls; do rm x; done",
  "f() { rm x; }",
  "ls `ls \\`rm x\\``",
  "ls <(rm x)",
  "ls > >(rm x)",
  "ls <<END\n`rm x`\nEND",
  'ls <<< "$(rm x)"',
  "{ ls; } < $(rm x)",
  "ls ${v/a/$(rm x)}",
  "ls \"${v:-'$(rm x)'}\"",
  "ls {a,$(rm x)}",
  "ls [$(rm x)]",
  'ls $"$(rm x)"',
  "v=(a $(rm x))",
  "CI=$(rm x) ls",
  "cd $(rm x)",
  "[[ a =~ $(rm x) ]]",
  "ls \r#; rm x",
])("finds the command inside %j", (text) => {
  expect(whyNotAllowed(parseShell(text), [pattern("ls *")])).toBe("`rm x` matches no allowed command: use `ls *`");
});

test.for([
  ["ls &", "background"],
  ["coproc ls", "background"],
  ["LD_PRELOAD=x ls", "setting LD_PRELOAD"],
  ["NODE_OPTIONS=x ls", "setting NODE_OPTIONS"],
  ["GIT_PAGER=x ls", "setting GIT_PAGER"],
  ["npm_config_script_shell=x ls", "setting npm_config_script_shell"],
  ["PATH=.; ls", "setting PATH"],
  ["for PATH in .; do ls; done", "setting PATH"],
  ["ls ${PAGER:=x}", "setting PAGER"],
  ["ls {PATH}>/dev/null", "setting PATH"],
  ["((PATH = 1))", "arithmetic"],
  ["ls $((1 + $(ls)))", "arithmetic"],
  ["v='a[$(rm x)]'; ls $((v))", "arithmetic"],
  ["v=1; v='a[$(rm x)]' w=$((v))", "arithmetic"],
  ["ls ${a[v]}", "arithmetic"],
  ["ls ${a:v}", "arithmetic"],
  ["[[ $v -eq 1 ]]", "arithmetic"],
  ["for ((i = 0; i < v; i++)); do ls; done", "arithmetic"],
  ["ls ${v@P}", "expansion can run"],
  ["ls ${!v}", "expansion can run"],
  ["ls *(e:x:)", "extended glob"],
  ["cd() { ls; }", "redefines cd"],
  ["ls < /dev/tcp/localhost/1", "network"],
  ["ls 'open", "syntax error"],
  ["ls $(ls; fi)", "syntax error"],
] as const)("refuses %j under any rule", ([text, reason]) => {
  expect(whyNotAllowed(parseShell(text), ["readonly", pattern("*")])).toContain(reason);
});

test("each command may match a different rule", () => {
  expect(whyNotAllowed(parseShell("npm test | tail -5"), [pattern("npm test *"), "readonly"])).toBeNull();
});

test.for([
  ["npm test *", null],
  ["grep 'a|b' \\; x$", null],
  ["  ", "it is empty"],
  ["a | b", 'it holds "|"; give each command a pattern of its own'],
  ["a > b", 'it holds the redirect ">"; allow the file with an edit entry instead'],
  ["a 'b", "its ' quote is never closed"],
  ["a \\", "it ends with a backslash"],
  ['a "$B"', "it holds an expansion, whose value is unknown before running; put a lone * there"],
] as const)("the problem with %j is %j", ([text, expected]) => {
  expect(patternProblem(pattern(text))).toBe(expected);
});
