import fc from "fast-check";
import { expect, test } from "vitest";
import { parseShell, whyNotAllowed } from "../../src/procedure/shell/index.js";

test.for<[text: string, writes: string[], unknownWrites: string[]]>([
  ["x >a >>b &>c >|d <>e >&f 2>'g h' &>>i <j", ["a", "b", "c", "d", "e", "f", "g h", "i"], []],
  ["x >/dev/null 2>&1 >&2 >&- >/dev/stderr > >(cat)", [], []],
  ["x 1<a >/dev/stdout", [], ["/dev/stdout"]],
  ["echo $(x >a); { x; } >b; cat <<END >c\n>d\nEND", ["a", "b", "c"], []],
  ["x >~/a >'~/b' >~root/c", ["~/a", "./~/b"], ["~root/c"]],
  ['x >$A >"$B"/c >*.ts', [], ["$A", '"$B"/c', "*.ts"]],
  ["cd a >log && cd b/ && x >../c >/d", ["log", "a/b/../c", "/d"], []],
  ["cd a || exit 1; x >b", ["a/b"], []],
  ["cd && x >a", ["~/a"], []],
  ["(cd a && x >b); x >c", ["a/b", "c"], []],
  ["for d in *; do (cd $d); x >a; done", ["a"], []],
  ["cd a; x >b", [], ["b"]],
  ["cd a || x >b", ["b"], []],
  ["x || cd a && x >b", [], ["b"]],
  ["! cd a && x >b", [], ["b"]],
  ["if x; then cd a; fi && x >b", [], ["b"]],
  ["cd $D && x >a && cd /b && x >c", ["/b/c"], ["a"]],
  ["cd - && x >a", [], ["a"]],
  ["while x; do x >a; cd b; done", [], ["a"]],
  ["f() { cd a; }; f && x >b", [], ["b"]],
  ["eval x && x >a", [], ["a"]],
])("finds what %j writes", ([text, writes, unknownWrites]) => {
  expect(parseShell(text)).toMatchObject({ problem: null, writes, unknownWrites });
});

test.for<[text: string, touches: string[]]>([
  ["x | sudo tee -a a b", ["a", "b"]],
  ["sed -i s/a/b/ f; sed -i '' -e p g; sed -n p h", ["f", "g"]],
  ["perl -pi -e s/a/b/ f", ["f"]],
  ["cp -r a b; cp -t c d; mv e f", ["b", "c", "e", "f"]],
  ["cd a && /bin/rm -rf $X -- -b", ["a/-b"]],
  ["cd a; rm b; x >c", ["a/b", "b", "a/c", "c"]],
  ["dd if=a of=b; chmod 600 c; chmod -x d; truncate -s 0 e", ["b", "c", "d", "e"]],
  ["cat a; grep rm b", []],
])("finds what %j touches", ([text, touches]) => {
  expect(parseShell(text).touches).toEqual(touches);
});

test.for([
  { name: "an open quote", text: 'echo "a' },
  { name: "an error inside backticks", text: "echo `if`" },
  { name: "a variable split over two lines", text: "sed p $\\\nx" },
  { name: "too many commands", text: "ls;".repeat(50_000) },
  { name: "a NUL", text: "ls\0" },
  { name: "too long a text", text: "ls;".repeat(100_000) },
  { name: "deep substitutions", text: `${"echo $(".repeat(300)}ls${")".repeat(300)}` },
  { name: "deep loops", text: `${"while ls; do ".repeat(100)}ls${"; done".repeat(100)}` },
  { name: "deep arithmetic", text: `echo $((${"1+".repeat(50_000)}1))` },
])("$name is a problem, and matches nothing", ({ text }) => {
  expect(whyNotAllowed(parseShell(text), ["readonly"])).toMatch(/^The command can't be checked: /);
});

test("any text gets a verdict, and never a pass when it has a problem", () => {
  const token = fc.constantFrom(
    ..."$( ) } ${ $(( )) ` ' \" \\ ; & | && > < <<E E [[ ]] * = -- -e -exec x".split(" "),
    "{}",
    ..."for in do done if then fi case esac cd sed awk find git xargs env".split(" ").map((word) => ` ${word} `),
    "\n",
    " ",
  );
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: token, maxLength: 30 }));
  fc.assert(
    fc.property(text, text, (command, rule) => {
      const script = parseShell(command);
      const verdict = whyNotAllowed(script, ["readonly", [{ text: rule, literal: false }]]);
      expect(verdict?.startsWith("The command can't be checked") ?? false).toBe(script.problem !== null);
    }),
    { seed: 7, numRuns: 5000 },
  );
});
