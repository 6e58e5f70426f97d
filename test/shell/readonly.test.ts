import { expect, test } from "vitest";
import { parseShell, whyNotAllowed } from "../../src/procedure/shell/index.js";

const judge = (text: string): string | null => whyNotAllowed(parseShell(text), ["readonly"]);

/** One command a line, exactly as it would be typed. */
function lines({ raw }: TemplateStringsArray): string[] {
  return raw.join("").trim().split(/\n\s*/);
}

test.for([
  ...lines`
    ls -la src/*.ts ~/notes 2>/dev/null
    cat a b | head -20 | tail -n +3 | wc -l
    /usr/bin/grep -rn --include=*.ts "$needle" . || true
    cd src && rg -n -g '*.ts' -e --pre --pretty todo
    rg -n -- "$needle" src/{a,b}.ts *.md
    find . -name '*.ts' -not -path './node_modules/*' -type f | sort | uniq -c | sort -rn
    find src -name "$glob" -exec grep -l todo {} +
    find src -type f -exec sed -n 1p {} \; -exec wc -l {} \;
    find . -print0 | xargs -0 -n 1 grep -l todo
    git ls-files | xargs -I{} sed -n 1p ./{}
    git ls-files | xargs rg todo --
    sed -n '10,20p;30,+2p;$p' file
    sed -ne '/^export/,/^}/{/x/!p;}' -e 's|[^/|]*$|w|g' file
    sed -E 's/[[:space:]]+$//; 5q' file
    awk -F, 'NR > 1 && /a|b/ { print $1 " | " $2 } $3 > 5 { n++ }' file
    awk '{ sum += $1 } END { print sum / NR }' file
    sort -t o -k2,2n file | cut -d: -f1 | tr a-z A-Z | uniq -f 1
    jq -r '.scripts | keys[]' package.json
    diff <(sort a) <(sort b)
    stat a; file b; tree -L 2; du -sh .; pwd; which node; date +%F
    printf '%s\n' "$HOME"; echo $((1 + 2)) $?
    [ -f "$file" ] && [ "$a" = "$b" ] && [[ -d x && $? -eq 0 ]]
    git -C repo --no-pager log --oneline -5 --author="$me" -- "$file"
    git status --short; git diff --stat HEAD~1; git show HEAD@{1}:a.ts; git blame -L 1,5 a; git grep -n x
    git branch -avv; git branch --list 'fix/*'; git branch --contains HEAD; git tag; git remote -v
    git stash list; git config user.name; git config --get-regexp a b; git reflog -n 5
    node --version; git --version; go version; command -v rg
    for f in src/*.ts; do echo "== $f"; sed -n 1,5p "$f"; git log -1 $f; done
    for ((i = 0; i < 3; i++)); do echo $((i * 2)); done
    n=0; for _ in {1..3}; do n=$((n + 1)); done
    FILE=src/a.ts; sed -n 1p $FILE
    while IFS= read -r line; do wc -l "$line"; done < list
    timeout 5 env LC_ALL=C nice -n 5 sort file
    time CI=1 ls
    set -euo pipefail; export NO_COLOR=1
    echo '$(rm x)' # ; rm x
  `,
  "cat <<'END'\n$(rm x)\nEND",
  "",
])("admits %j", (text) => {
  expect(judge(text)).toBeNull();
});

test.for([
  ["sed -i s/a/b/ f", "-i writes the file"],
  ["sed -ni.bak p f", "-i writes the file"],
  ["sed p f --in-pl", "--in-pl is not known"],
  ["sed -n 'w out' f", "its script"],
  ["sed 's/a/b/w out' f", "its script"],
  ["sed 's/a/b/ge' f", "its script"],
  ["sed -e p -e '1e id' f", "its script"],
  ["sed 's/[/]/p/w out' f", "its script"],
  ["sed 'w out' -e p", "-e must come before"],
  ["sed -f script f", "-f runs a script"],
  ['sed "$script" f', "could turn out to be an option"],
  ["sed {-i,p} f", "could turn out to be an option"],
  ["sed $'\\x2di' p f", "-i writes the file"],
  ["awk 'BEGIN { system(\"id\") }'", "system can run"],
  ["awk '{ print > \"out\" }' f", "after print"],
  ['awk \'{ print ";" | "sh" }\' f', "after print"],
  ["awk '{ print /;/ > \"out\" }' f", "after print"],
  ["awk 'BEGIN { \"id\" | getline }'", "getline can run"],
  ["gawk -i inplace 1 f", "-i can write"],
  ["find . -delete", "-delete removes"],
  ["find . -fprint out", "-fprint can write"],
  ["find . -exec ls {} + -exec rm {} +", "rm is not a known"],
  ["find . -exec {} \\;", "name must be written out"],
  ["find . -exec uniq {} +", "second operand"],
  ['find . -iname -name "$x"', "could turn out to be an action"],
  ["sort -ro out f", "-o writes"],
  ["sort --out=x f", "--output writes"],
  ["sort -T -- -o out f", "-o writes"],
  ["sort --compress-prog=sh f", "runs another program"],
  ["uniq in out", "second operand"],
  ["uniq *.txt", "second operand"],
  ["tree -ao out", "-o writes"],
  ["rg --pre=sh x", "--pre runs"],
  ["rg -e -- --pre sh", "--pre runs"],
  ["rg --glob -e --pre sh", "--pre runs"],
  ["fd -Hx rm", "-x runs"],
  ["date -s now", "set the clock"],
  ["git diff --output=out", "--output writes"],
  ["git log -S -- --output=out", "--output writes"],
  ["git stash show --output out", "--output writes"],
  ["git -c core.pager=sh log", "-c can make git run"],
  ["git grep -nOsh x", "-O runs"],
  ["git grep $((-1))Osh x", "could turn out to be an option"],
  ["git branch -v topic", "creates a branch"],
  ["git branch --list -D topic", "-D is not known"],
  ["git tag v1", "creates a tag"],
  ["git stash", "only reads with list or show"],
  ["git reflog expire --all", "only reads with show"],
  ["git remote -v add a b", "only reads with"],
  ["git config user.name --get", "changes the configuration"],
  ["git commit -m x", "git commit is not known"],
  ["ls | tee out", "tee is not a known"],
  ["ls | xargs rm", "rm is not a known"],
  ["ls | xargs sed -n p", "the input of xargs"],
  ["ls | xargs -I{} sed -n p {}", "could turn out to be an option"],
  ["ls | xargs -I ls ls", "name must be written out"],
  ["ls | xargs -Ia -Ib cat a", "-I must be given once"],
  ["f=a; ((f = -1)); git grep $f", "arithmetic"],
  ["ls | xargs env", "the input of xargs"],
  ["timeout 5 rm x", "rm is not a known"],
  ["env PATH=. ls", "setting PATH"],
  ["env -S 'rm x'", "-S is not known"],
  ["/usr/bin/time -o out ls", "-o is not known"],
  ["eval ls", "eval is not a known"],
  ["bash -c ls", "bash is not a known"],
  ["source x", "source is not a known"],
  ["python3 -c 1 --version", "python3 is not a known"],
  ["./ls", "./ls is not a known"],
  ["constructor", "constructor is not a known"],
  ["$cmd", "name must be written out"],
  ["printf -v PATH .", "-v sets a variable"],
  ["printf %n PATH", "%n sets a variable"],
  ["read PATH", "setting PATH"],
  ["export GIT_DIR=x", "setting GIT_DIR"],
  ["test -v 'a[$(id)]'", "-v can run"],
  ["[ $x ]", "must be quoted"],
  ['for f in -i; do sed p "$f" x; done', "could turn out to be an option"],
  ['for f in "a -i"; do sed p $f; done', "could turn out to be an option"],
  ['for f in *; do read f; sed p "$f" x; done', "could turn out to be an option"],
  ['f=a; for g in 1 2; do sed p "$f" x; f=-i; done', "could turn out to be an option"],
  ['false && f=a; sed p "$f" x', "could turn out to be an option"],
  ['_=a; echo -i; sed p "$_" x', "could turn out to be an option"],
] as const)("refuses %j", ([text, reason]) => {
  expect(judge(text)).toContain(reason);
});

test("names the first command that is refused, and why", () => {
  expect(judge("ls && sed -i s/a/b/ f; rm x")).toBe("`sed -i s/a/b/ f` is not read-only: -i writes the file");
});
