import { HOSTS } from "../hosts/registry.js";
import type { Contract, Procedure } from "../procedure/model.js";
import { alternatives, bareName, toolPattern } from "../procedure/tools.js";
import { closest, suggest } from "../protocol/suggest.js";
import { BUILT_IN_TOOLS, isBuiltIn, isPawlTool } from "../protocol/tools.js";
import type { Findings } from "./findings.js";
import { allowedIn, asked, enterCalls, isCallable, isGlob, mentioned, toolsIn } from "./tools.js";

/** Contracts that match no tool. Such a contract guards nothing, and nothing else would show it. */

interface Flaw {
  cause: string;
  fix: string;
}

/** Pawl's name for each of the hosts' own tools. */
const HOST_TOOLS = new Map<string, string>([
  ...HOSTS.flatMap(({ tools }) =>
    Object.entries(tools).flatMap(([tool, names]) => names.map((name): [string, string] => [name, tool])),
  ),
  ...Object.entries({ MultiEdit: "edit", Task: "agent", bash: "shell", write: "edit" }),
]);

/** `served` holds the full names of the servers' tools, where they have been asked. */
export function findIdleContracts(findings: Findings, served?: readonly string[]): void {
  const { procedure } = findings;
  for (const contract of procedure.contracts) {
    // With a live catalogue, a name that no server has is an error already.
    const { line } = procedure.file.locate(["tools", contract.tool.text], "key");
    if (findings.all.some(({ code, at }) => code === "unknown-tool" && at.line === line)) continue;
    const names = alternatives(contract.tool.text);
    for (const name of names) {
      const flaw = flawOf(procedure, contract, name, served);
      if (!flaw) continue;
      findings.add("warning", "idle-contract", ["tools", contract.tool.text], {
        message: `${flaw.cause}, so ${names.length > 1 ? "that part of " : ""}this contract guards nothing`,
        fix: flaw.fix,
        aim: "key",
      });
    }
  }
  for (const [text, path] of mentioned(procedure).filter(([, [section, , key]]) => section !== "tools" || key)) {
    for (const flaw of alternatives(text).flatMap((name) => malformed(name) ?? []))
      findings.add("warning", "bad-tool-name", path, { message: flaw.cause, fix: flaw.fix });
  }
}

function flawOf(procedure: Procedure, contract: Contract, name: string, served?: readonly string[]): Flaw | undefined {
  const { matches } = toolPattern(name);
  // A redirect is an edit, and being irreversible holds for child procedures too.
  const members = contract.irreversible ? [...procedure.library.values()] : [procedure];
  if (name === "edit") return undefined;
  if (isPawlTool(name)) return { cause: `${name} is Pawl's own tool`, fix: "put the checks on a transition" };
  const allowed = members.flatMap(allowedIn);
  const real = served?.some(matches) ?? false;
  const misnamed = real ? undefined : (malformed(name) ?? hostsName(procedure, name, allowed, served));
  if (misnamed) return misnamed;
  if (!members.some((member) => isCallable(member, name))) {
    const guess = closest(name, allowed);
    const fix = guess === undefined ? "allow the tool somewhere, or remove the contract" : `did you mean "${guess}"?`;
    return { cause: `no state allows ${name}`, fix };
  }
  // A tool that a state allows by name may be the agent's own, whatever the servers have.
  if (real || BUILT_IN_TOOLS.some(matches) || allowed.some((text) => !isGlob(text) && matches(text))) return undefined;
  return unknownServer(procedure, name, allowed) ?? respelled(procedure, name, allowed) ?? unserved(name, served);
}

/** A name in the syntax of something else: a list, a regular expression, or a host's permission rule. */
function malformed(name: string): Flaw | undefined {
  const cause = `no tool is named "${name}"`;
  const [, server, tool] = /^mcp__(.+?)(?:__(.+))?$/.exec(name) ?? [];
  if (server) return { cause, fix: `write a server's tool as "${server}.${tool ?? "*"}"` };
  const own = HOST_TOOLS.get(/^(\w+)\(.*\)$/s.exec(name)?.[1] ?? "");
  if (own) return { cause, fix: `write "${own}", and narrow it in a state's allow, as in { ${own}: [PATTERN] }` };
  const parts = name.split(/[\s,;|]+/).filter(Boolean);
  if (/[()[\]{}^$+\\!]|^\.|[._-]\.\*|\.$|^$/.test(name))
    return { cause, fix: 'a pattern has only *, ? and {a,b}, as in "pay_*" or "pay_{card,cash}"' };
  if (parts.join("") === name) return undefined;
  return {
    cause,
    fix: parts.length > 1 ? `for several tools, write "{${parts.join(",")}}"` : `write "${parts[0] ?? "*"}"`,
  };
}

function hostsName(
  procedure: Procedure,
  name: string,
  allowed: readonly string[],
  served?: readonly string[],
): Flaw | undefined {
  const own =
    HOST_TOOLS.get(name) ?? (name !== name.toLowerCase() && BUILT_IN_TOOLS.find((tool) => tool === name.toLowerCase()));
  if (!own) return undefined;
  // Servers and libraries have tools such as read_file too.
  const unasked = !served && serversOf(procedure).length > 0;
  if (name === name.toLowerCase() && (unasked || allowed.includes(name))) return undefined;
  return { cause: `Pawl knows a host's ${name} as ${own}`, fix: `write "${own}"` };
}

function unknownServer(procedure: Procedure, name: string, allowed: readonly string[]): Flaw | undefined {
  const declared = serversOf(procedure);
  const joined = declared.find((server) => ["/", ":", "__"].some((mark) => name.startsWith(server + mark)));
  if (joined) {
    const fix = `write "${joined}.${name.slice(joined.length).replace(/^[/:_]+/, "")}"`;
    return { cause: `a dot goes between a server and its tool, and ${name} has none`, fix };
  }
  if (declared.includes(name)) return { cause: `${name} is a server, not a tool`, fix: `write "${name}.*"` };
  if (!name.includes(".") || declared.length === 0) return undefined;
  const serverOf = (text: string): string => text.slice(0, text.indexOf("."));
  const known = [...declared, ...allowed.filter((text) => text.includes(".")).map(serverOf)];
  if (known.some(toolPattern(serverOf(name)).matches)) return undefined;
  return { cause: `there is no server "${serverOf(name)}"`, fix: suggest(serverOf(name), declared) };
}

/** A name that the rest of the file writes with the same letters, in another case or order or with other separators. */
function respelled(procedure: Procedure, name: string, allowed: readonly string[]): Flaw | undefined {
  const written = [...allowed, ...enterCalls(procedure), ...toolsIn(asked(procedure))]
    .flatMap(alternatives)
    .map(bareName);
  if (written.some(toolPattern(bareName(name)).matches)) return undefined;
  const plain = (text: string): string => text.toLowerCase().replace(/[_-]/g, "");
  const letters = (text: string): string => [...plain(text)].sort().join("");
  const twins = written.filter((text) => !isBuiltIn(text) && letters(text) === letters(bareName(name)));
  const twin = twins.find((text) => closest(plain(bareName(name)), [plain(text)]) !== undefined);
  if (twin === undefined) return undefined;
  return { cause: `the rest of the file has ${twin}, and not ${name}`, fix: `did you mean "${twin}"?` };
}

function unserved(name: string, served: readonly string[] = []): Flaw | undefined {
  // A host may have servers of its own.
  const ours = name.includes(".") ? served.filter((tool) => tool.split(".")[0] === name.split(".")[0]) : served;
  if (ours.length === 0) return undefined;
  const guess = closest(bareName(name), ours.map(bareName));
  const fix =
    guess === undefined ? "if the agent brings that tool itself, allow it by name" : `did you mean "${guess}"?`;
  return { cause: `no server offers an allowed tool "${name}"`, fix };
}

function serversOf({ library }: Procedure): string[] {
  return [...new Set([...library.values()].flatMap(({ servers }) => Object.keys(servers)))];
}
