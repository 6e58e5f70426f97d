import type { ItemsSpec } from "../../protocol/items.js";
import { CALL_SECONDS, type ServerSpec } from "../../protocol/tools.js";
import { type Check, expressionsOf } from "../checks.js";
import type { Path, YamlFile } from "../document.js";
import { delegationOf } from "../family.js";
import { type Contract, DEFAULT_LIMITS, type Procedure, readsChanges, type State } from "../model.js";
import { type ContractSyntax, type ProcedureSyntax, type Scalar, serverSettings } from "../syntax.js";
import { toolPattern } from "../tools.js";
import { compileChecks } from "./checks.js";
import { Context, type Surroundings } from "./context.js";
import { compileAllow, compileLimits, compileState } from "./states.js";

const MCP_KEYS = ["type", "command", "args", "env", "session"] as const;
/** Hosts have several names for each. */
const TRANSPORTS = {
  stdio: "stdio",
  local: "stdio",
  http: "http",
  remote: "http",
  "streamable-http": "http",
  streamableHttp: "http",
  sse: "sse",
} as const;

const SETTINGS = [".env", ".env.*"];
/** Where `setup` installs these, it would write through the links into the user's own. */
const DEPENDENCIES = ["node_modules", ".venv", "venv"];

/** Compiles one file, but for the checkpoints, which depend on its children. Faults go to the file's diagnostics. */
export function compileFile(
  file: YamlFile,
  syntax: ProcedureSyntax,
  surroundings: Surroundings,
  library: Procedure["library"],
): Procedure {
  const context = new Context(file, syntax, surroundings);
  const everywhere = compileAllow(context, ["allow"], syntax.allow);
  const contracts = Object.entries(syntax.tools ?? {}).map(([tool, contract]) =>
    compileContract(context, tool, contract),
  );
  const states = new Map(
    Object.entries(syntax.states).map(([key, state]) => [key, compileState(context, key, state, everywhere)]),
  );
  const start = file.keysAt(["states"]).find((key) => states.has(key)) ?? [...states.keys()][0] ?? "";
  if (states.size === 0) file.report(["states"], "bad-state", "there are no states", "add one; the first is the start");
  addSnapshots(states, context.checks);
  const commit = compileCommit(context);
  const output = context.expressions(["output"], syntax.output);
  const lines =
    !context.lets.has("changes") &&
    context.parsed.some(({ expression }) => expression.references.some(({ name }) => name === "changes"));
  const procedure: Procedure = {
    name: syntax.name,
    instructions: readInstructions(context),
    items: compileItems(context),
    params: surroundings.params,
    servers: compileServers(context),
    contracts,
    start,
    states,
    output,
    limits: {
      item: { ...DEFAULT_LIMITS, ...compileLimits(context, ["limits", "item"], syntax.limits?.item) },
      run: syntax.limits?.run ?? {},
    },
    retries: syntax.retries ?? 1,
    isolated: syntax.workspace === "isolated" || commit !== undefined,
    commit,
    setup: syntax.setup,
    watches: { checks: context.checks.some(({ kind }) => kind === "changes"), lines },
    share: syntax.share ?? (syntax.setup === undefined ? [...DEPENDENCIES, ...SETTINGS] : SETTINGS),
    library,
    lets: context.lets,
    file,
    syntax,
    expressions: context.parsed,
    checks: context.checks,
    columns: context.columns,
  };
  for (const { on, require } of [...states.values()].flatMap(({ next }) => next)) {
    const reader = on === undefined && require.find((check) => readsChanges(procedure, expressionsOf(check)));
    if (reader)
      file.report(
        reader.path,
        "bad-check",
        'an automatic transition can\'t read "changes"',
        'add "on: stop" or "on: NAME" to the transition',
      );
  }
  return procedure;
}

function compileCommit(context: Context): Procedure["commit"] {
  const { file, syntax } = context;
  if (!syntax.commit) return undefined;
  if (syntax.workspace === "shared")
    file.report(["workspace"], "wrong-value", "with commit, each attempt has a worktree", 'remove "workspace"');
  const given = syntax.commit === true ? {} : syntax.commit;
  const [branch, message] = (["branch", "message"] as const).map((key) =>
    given[key] === undefined ? undefined : context.template(["commit", key], given[key]),
  );
  return { branch, message };
}

function compileContract(context: Context, tool: string, syntax: ContractSyntax): Contract {
  const path = ["tools", tool];
  if (syntax.once !== undefined && syntax.irreversible === false)
    context.file.report([...path, "irreversible"], "wrong-value", "a tool with once is irreversible", "remove this");
  return {
    tool: toolPattern(tool),
    bind: context.expressions([...path, "bind"], syntax.bind, ["args"]),
    require: compileChecks(context, [...path, "require"], syntax.require, "require"),
    expect: compileChecks(context, [...path, "expect"], syntax.expect, "expect"),
    error:
      syntax.error === undefined ? undefined : context.expression([...path, "error"], syntax.error, ["args", "result"]),
    calls: syntax.limits?.calls,
    irreversible: Boolean(syntax.irreversible) || syntax.once !== undefined,
    once: syntax.once === undefined ? undefined : context.list([...path, "once"], syntax.once, ["args"]),
  };
}

/** An `unchanged` check compares with a snapshot, which is taken once its state's other steps have run. */
function addSnapshots(states: ReadonlyMap<string, State>, checks: readonly Check[]): void {
  for (const check of checks) {
    if (check.kind !== "unchanged") continue;
    const owner = [...states.values()].find((state) =>
      state.next.some((transition) => transition.require.includes(check)),
    );
    const from = check.since ?? owner?.name;
    for (const state of states.values()) {
      if (state.end || (from !== undefined && from !== state.name)) continue;
      state.enter.splice(state.enter.length - (delegationOf(state) ? 1 : 0), 0, { kind: "snapshot", check });
    }
  }
}

function readInstructions(context: Context): string {
  const { instructions = "" } = context.syntax;
  if (typeof instructions === "string") return instructions.trim();
  return context.read(["instructions", "file"], "include", instructions.file).trim();
}

function compileItems({ file, syntax: { items } }: Context): Procedure["items"] {
  if (typeof items?.from === "object" && Object.keys(items.from).length !== 1) {
    file.report(
      ["items", "from"],
      "wrong-value",
      '"from" must name one source',
      "write a file name, { glob } or { command }",
    );
  }
  return items as Partial<ItemsSpec> | undefined;
}

function compileServers(context: Context): Record<string, ServerSpec> {
  const strings = (values?: Record<string, Scalar>): Record<string, string> | undefined =>
    values && Object.fromEntries(Object.entries(values).map(([key, value]) => [key, String(value)]));
  const servers = Object.entries(context.syntax.servers ?? {}).map(([name, entry]): [string, ServerSpec] => {
    const path: Path = ["servers", name];
    const { httpUrl, serverUrl, type, ...rest } = entry;
    const server = { ...rest, type: type && TRANSPORTS[type], url: entry.url ?? httpUrl ?? serverUrl };
    if (!/^[\w-]+$/.test(name))
      context.file.report(path, "bad-name", `a server can't be named "${name}"`, "use letters, digits, _ and -", "key");
    if (server.openapi !== undefined) {
      for (const key of MCP_KEYS.filter((key) => server[key] !== undefined))
        context.file.report(
          [...path, key],
          "bad-server",
          `"${key}" is for an MCP server, and "${name}" has openapi`,
          "remove it",
          "key",
        );
    } else if ((server.command === undefined) === (server.url === undefined)) {
      context.file.report(
        path,
        "bad-server",
        `server "${name}" needs a command or a url`,
        "give exactly one of the two, or openapi for an HTTP API",
        "key",
      );
    }
    const timeout = context.seconds([...path, "timeout"], server.timeout, CALL_SECONDS);
    return [
      name,
      {
        ...Object.fromEntries(Object.entries(server).filter(([key]) => key in serverSettings.shape)),
        args: server.args?.map(String),
        env: strings(server.env),
        headers: strings(server.headers),
        timeout,
      },
    ];
  });
  return Object.fromEntries(servers);
}
