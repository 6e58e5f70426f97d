import { type AndOr, type Command, forEachChild, type Pipeline, parse, type Statement, type SyntaxNode } from "unbash";
import { shellWord } from "../../protocol/shell-word.js";
import { clip } from "./match.js";

/** Finds where shell text lets a command fail and still exits 0. */

export interface HiddenExit {
  message: string;
  /** It holds in any POSIX shell. Checks run in /bin/sh, which may have no pipefail. */
  fix: string;
}

interface Options {
  errexit: boolean;
  pipefail: boolean;
}

/** Commands that prepare, report or tidy up. Nobody means their exit code as the verdict. */
const INCIDENTAL = new Set(
  `echo printf true : cd pushd popd export unset set shopt trap umask ulimit source . mkdir rm rmdir cp mv ln touch chmod
  mktemp sleep wait kill date pwd cat tail head tee read shift local break continue dirname basename`.split(/\s+/),
);
/** Commands that pass text on, and succeed whatever it says. */
const FILTERS = new Set(
  "tail head tee cat less more cut tr wc uniq nl tac rev fold fmt column paste ts true : echo xcpretty".split(" "),
);
const SHELL = /^(.*\/)?(ba|da|z|k)?sh$/;
const SHOWN_MAX = 60;

/** `run` is shell text or an argument vector. Text that can't be parsed gives nothing: the shell will refuse it. */
export function hiddenExit(run: string | readonly string[]): HiddenExit | undefined {
  return typeof run === "string" ? inText(run, { errexit: false, pipefail: false }) : inProgram(run);
}

function inText(text: string, options: Options): HiddenExit | undefined {
  const script = parse(text);
  return script.errors?.length ? undefined : new Search(text, script).list(script.commands, options, true, true);
}

function inProgram([program = "", ...args]: readonly string[]): HiddenExit | undefined {
  if (program === "find" && args.some((word) => /^-exec(dir)?$/.test(word)) && args.includes(";")) {
    const fix = "end -exec with {} +, or write: find … -print0 | xargs -0 -n 1 COMMAND";
    return { message: "find exits 0 even if a command that it runs with -exec … \\; fails", fix };
  }
  const at = args.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word));
  if (!SHELL.test(program) || at < 0) return undefined;
  return inText(args[at + 1] ?? "", withFlags({ errexit: false, pipefail: false }, args.slice(0, at + 1)));
}

function withFlags(options: Options, words: readonly string[]): Options {
  const after = { ...options };
  for (const [i, word] of words.entries()) {
    if (/^[-+][a-z]*e[a-z]*$/.test(word)) after.errexit = word.startsWith("-");
    if (word === "errexit" || word === "pipefail") after[word] = words[i - 1]?.startsWith("-") ?? false;
  }
  return after;
}

class Search {
  constructor(
    private readonly text: string,
    private readonly script: SyntaxNode,
  ) {}

  /** `decides`: the status of this list is looked at. `final`: no later command could make the text fail. */
  list(statements: readonly Statement[], start: Options, decides: boolean, final: boolean): HiddenExit | undefined {
    let options = start;
    const lastReal = statements.findLastIndex((statement) => works(statement) || mayExit(statement));
    for (const [i, statement] of statements.entries()) {
      const { command } = statement;
      const rest = statements.slice(i + 1);
      if (command.type === "Command" && nameOf(command) === "set") options = withFlags(options, wordsOf(command));
      if (!works(statement)) {
        const [inner] = lastReal < 0 && final ? substituted(command).filter(works) : [];
        if (inner) return this.lost(inner, "it runs inside $(…)", "run it on its own");
        continue;
      }
      if (statement.background) {
        // Something that later commands need, such as a server, is rightly left running.
        if (i < lastReal) continue;
        return this.lost(command, "& leaves it running in the background", "remove the &");
      }
      const last = decides && rest.length === 0;
      const judged = this.isJudged(rest, i < lastReal);
      // What went into a file or a variable is there for the later commands to judge.
      if (i < lastReal && keepsOutput(command)) continue;
      const hidden =
        this.node(command, options, last || judged, final && i === lastReal) ??
        (last || judged || mayExit(statement) ? undefined : this.passedOver(command, options.errexit));
      if (hidden) return hidden;
    }
    return undefined;
  }

  private node(node: SyntaxNode, options: Options, decides: boolean, final: boolean): HiddenExit | undefined {
    switch (node.type) {
      case "Command":
        return inProgram(wordsOf(node));
      case "Pipeline":
        return this.pipeline(node, options);
      case "AndOr":
        return this.andOr(node, options, final);
      case "Redirected":
        return this.node(node.command, options, decides, final);
      case "Subshell":
      case "BraceGroup":
        return this.list(node.body.commands, options, true, final);
      case "For":
      case "While":
      case "ArithmeticFor":
        // A loop that waits for something to succeed is meant to fail in its early turns.
        if (/\bbreak\b/.test(this.source(node)) || (mayExit(node) && !decides)) return undefined;
        return this.list(node.body.commands, options, false, final);
      case "If": {
        const branches = [node.then, ...node.elif.map(({ then }) => then), ...(node.else ? [node.else] : [])];
        if (final && !branches.some((branch) => works(branch) || mayExit(branch)))
          return this.lost(
            node.clause,
            "every branch of the if succeeds",
            'end the branch for a failure with "exit 1"',
          );
        const open = branches.filter((branch) => !mayExit(branch));
        return open.map((branch) => this.list(branch.commands, options, true, false)).find(Boolean);
      }
      default:
        return undefined;
    }
  }

  private pipeline({ commands, prefixes }: Pipeline, options: Options): HiddenExit | undefined {
    const [head, tail] = [commands[0], commands.at(-1)];
    if (!head || !tail) return undefined;
    if (commands.length === 1) return this.node(head, options, true, false);
    const negated = prefixes.some(({ type }) => type === "Negation");
    if (options.pipefail || !isFilter(tail) || /pipestatus/i.test(this.text)) return undefined;
    // `! a | grep -v b` asks what grep found, and `cat a | jq .` asks whether it is JSON.
    const name = nameOf(tail);
    if ((negated && name.endsWith("grep")) || (name === "jq" && !commands.slice(0, -1).some(works))) return undefined;
    const kept = commands.findLast((command) => !isFilter(command)) ?? head;
    const dropped = this.text.slice(kept.end, tail.end).trim();
    return {
      message: `a pipe has the exit code of its last command, here ${name}, so a failure of \`${this.shown(kept)}\` is not seen`,
      fix: `remove \`${dropped}\`, since Pawl shortens long output itself, or write: bash -o pipefail -c ${shellWord(this.text.trim())}`,
    };
  }

  private andOr(node: AndOr, options: Options, final: boolean): HiddenExit | undefined {
    const { commands, operators } = node;
    const at = operators.lastIndexOf("||") + 1;
    const [before, fallback] = [commands.slice(0, at), commands.slice(at)];
    const rescued = before.findLast(works);
    if (final && rescued && !mayExit(node) && !fallback.some(works) && !this.setsVerdict(fallback)) {
      const rescue = this.text.slice(before.at(-1)?.end, node.end).trim();
      return this.lost(rescued, `\`${rescue}\` succeeds in its place`, `remove \`${rescue}\``);
    }
    const judgedHere = commands.filter((command, i) => {
      const judgedLater = keepsOutput(command) && commands.slice(i + 1).some(works);
      return works(command) && !judgedLater && !mayExit(command);
    });
    return judgedHere.map((command) => this.node(command, options, true, false)).find(Boolean);
  }

  /** A command that others follow counts only if the shell stops at it. */
  private passedOver(node: SyntaxNode, errexit: boolean): HiddenExit | undefined {
    if (node.type === "Redirected") return this.passedOver(node.command, errexit);
    // A loop's body has been judged by itself.
    if (node.type === "For" || node.type === "While" || node.type === "ArithmeticFor") return undefined;
    if (node.type === "If" && !works(node.then) && !(node.else && works(node.else))) return undefined;
    const own = `write \`${this.shown(node)} || exit 1\``;
    if (node.type === "AndOr") {
      // `a || b` handles the failure, and `[ -f a ] && b` is a condition.
      if (node.operators.includes("||")) return undefined;
      const unseen = node.commands.slice(0, errexit ? -1 : undefined).find((part) => works(part) && !isCondition(part));
      return unseen && this.lost(unseen, "other commands run after it, even with set -e", own);
    }
    if (node.type === "Pipeline" && node.prefixes.some(({ type }) => type === "Negation"))
      return this.lost(node, "other commands run after it, even with set -e", own);
    return errexit
      ? undefined
      : this.lost(node, "only the last command gives the exit code", `begin with \`set -e;\`, or ${own}`);
  }

  /** Whether the next command takes its `$?`, for a later one to act on. */
  private isJudged([next, ...later]: readonly Statement[], followed: boolean): boolean {
    if (!next || !/\$\{?(\?|pipestatus)/i.test(this.source(next))) return false;
    const reports = next.command.type === "Command" && /^(echo|printf)$/.test(nameOf(next.command));
    return !reports && (followed || later.some(mayExit) || this.setsVerdict([next]));
  }

  /** Whether these commands set a variable that the text may exit by. */
  private setsVerdict(nodes: readonly SyntaxNode[]): boolean {
    const assigns = nodes.some((node) => some(node, ({ type }) => type === "Assignment"));
    return (
      assigns && some(this.script, (node) => node.pos >= (nodes.at(-1)?.end ?? 0) && (works(node) || mayExit(node)))
    );
  }

  private lost(node: SyntaxNode, cause: string, fix: string): HiddenExit {
    return { message: `a failure of \`${this.shown(node)}\` is not seen: ${cause}`, fix };
  }

  private source({ pos, end }: SyntaxNode): string {
    return this.text.slice(pos, end);
  }

  private shown(node: SyntaxNode): string {
    return clip(this.source(node), SHOWN_MAX);
  }
}

/** Whether it holds a command whose failure would say something about the work. */
function works(node: SyntaxNode): boolean {
  if (node.type === "TestCommand" || node.type === "ArithmeticCommand") return true;
  if (node.type === "For") return works(node.body);
  if (node.type === "Function") return false;
  if (node.type !== "Command") return childrenOf(node).some(works);
  if (!node.name) return substituted(node).some(works);
  const name = nameOf(node);
  return !INCIDENTAL.has(name) && name !== "exit" && name !== "return" && !wordsOf(node).includes("--version");
}

function mayExit(root: SyntaxNode): boolean {
  return some(
    root,
    (node) => node.type === "Command" && /^(exit|return)$/.test(nameOf(node)) && wordsOf(node)[1] !== "0",
  );
}

function keepsOutput(root: SyntaxNode): boolean {
  if (root.type === "Command" && !root.name) return true;
  const last = root.type === "Pipeline" ? root.commands.at(-1) : root;
  if (last?.type !== "Command" && last?.type !== "Redirected") return false;
  const saved = last.redirects.some(
    (redirect) =>
      redirect.type === "Redirect" &&
      /^&?>[>|]?$/.test(redirect.operator) &&
      !redirect.target?.value.startsWith("/dev/"),
  );
  return saved || nameOf(last) === "tee";
}

function isCondition(node: SyntaxNode): boolean {
  return node.type === "TestCommand" || /^(test|\[|command|which)$/.test(nameOf(node));
}

function isFilter(node: SyntaxNode): boolean {
  if (node.type !== "Command") return false;
  const has = (pattern: RegExp): boolean =>
    wordsOf(node)
      .slice(1)
      .some((word) => pattern.test(word));
  const name = nameOf(node);
  if (/^[ef]?grep$/.test(name))
    return has(/^-[a-zA-Z]*[vABC]\d*[a-zA-Z]*$|^--invert-match$/) && !has(/^-[a-zA-Z]*q|^--quiet$/);
  if (/^[gm]?awk$/.test(name)) return !has(/\bexit\b/);
  if (name === "sed") return !has(/[qQ] *[1-9]/);
  if (name === "sort") return !has(/^-[a-zA-Z]*[cC]|^--check/);
  if (name === "jq") return !has(/^-[a-zA-Z]*e|^--exit-status$|error|^empty$/);
  return FILTERS.has(name);
}

function substituted(node: SyntaxNode): SyntaxNode[] {
  if (node.type === "CommandExpansion") return node.script && !node.script.source ? [node.script] : [];
  return childrenOf(node).flatMap(substituted);
}

function nameOf(node: SyntaxNode): string {
  return node.type === "Command" ? (node.name?.value.split("/").at(-1) ?? "") : "";
}

function wordsOf({ name, args }: Command): string[] {
  return [...(name ? [name] : []), ...args].map((word) => (word.type === "Word" ? word.value : word.text));
}

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => void children.push(child));
  return children;
}

function some(node: SyntaxNode, test: (node: SyntaxNode) => boolean): boolean {
  return test(node) || childrenOf(node).some((child) => some(child, test));
}
