import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Operator } from "../client/operator.js";
import { specsIn } from "../lint/live.js";
import { load, readText } from "../load/prepare.js";
import { signIn, signOut, type Target } from "../mcp/oauth/sign-in.js";
import { explain } from "../mcp/upstream/failures.js";
import { expand, expandAll } from "../mcp/upstream/identity.js";
import { compilePinned } from "../procedure/source.js";
import { InputError } from "../protocol/errors.js";
import { pawlHome } from "../protocol/home.js";
import { own } from "../protocol/json.js";
import type { ServerSpec } from "../protocol/tools.js";
import { counted } from "../views/terminal/text.js";
import { openBrowser } from "./browser.js";
import { connectAsOperator, type Printing, print, runMeant, type Subcommand } from "./common.js";
import { DEFAULT_FILE, procedureFile } from "./procedure-file.js";

interface LoginFlags extends Printing {
  run?: string;
  clientId?: string;
  redirectUri?: string;
  scope?: string;
  open: boolean;
}

export const subcommand: Subcommand = {
  flags(command) {
    command.option("--run <run>", "take the server from this run");
    if (command.name() === "logout") return;
    command
      .option("--no-open", "only print the address of the login page")
      .option("--scope <scopes>", "ask for these scopes too")
      .option("--client-id <id>", "a client that you have registered; PAWL_CLIENT_SECRET holds its secret, if any")
      .option("--redirect-uri <url>", "the loopback address that you registered for it");
  },
  async action(name: string, file: string | undefined, flags: LoginFlags, _: string[], command: string) {
    const spec = await serverNamed(connectAsOperator(), name, file, flags.run);
    try {
      await (command === "login" ? login : logout)(name, targetOf(spec), flags);
    } catch (error) {
      throw new InputError(`could not sign ${command === "login" ? "in to" : "out of"} "${name}": ${explain(error)}`);
    }
  },
};

async function login(server: string, target: Target, flags: LoginFlags): Promise<void> {
  if (new Headers(target.headers).has("authorization"))
    throw new InputError("it has an Authorization header, which is sent in place of a login. Remove that first.");
  // With an output, a terminal is read raw. Its own line editing cuts a long address, at 1,024 bytes on macOS.
  const input = createInterface({ input: process.stdin, output: process.stderr });
  input.on("SIGINT", () => {
    input.close();
    process.kill(process.pid, "SIGINT");
  });
  const { tokens } = await signIn(target, {
    ...flags,
    clientSecret: process.env.PAWL_CLIENT_SECRET || undefined,
    visit(page, paste) {
      console.error(
        `Sign in to ${server} (${target.url.origin}) at:\n\n${page}\n\nIf your browser is on another machine, it ends at a page that doesn't load. Paste that page's address here.`,
      );
      input.on("line", (line) => {
        if (line.trim() && !paste(line)) console.error("That is not this login's answer. Paste the whole address.");
      });
      if (flags.open && !flags.json && process.stdout.isTTY) void openBrowser(page.href);
    },
  }).finally(() => {
    input.close();
    process.stdin.destroy();
  });
  const renewable = tokens.refresh_token !== undefined;
  const minutes = !renewable && tokens.expires_in && Math.ceil(tokens.expires_in / 60);
  const ending = minutes ? ` It gave no refresh token, so the login ends in ${counted(minutes, "minute")}.` : "";
  print(flags, { server, scope: tokens.scope ?? null, renewable }, `Signed in to ${server}.${ending}`);
}

async function logout(server: string, target: Target, flags: LoginFlags): Promise<void> {
  const { was, revoked } = await signOut(target);
  const doubt = revoked ? "" : " The server did not confirm that it has revoked the tokens.";
  print(
    flags,
    { server, removed: was, revoked },
    was ? `Signed out of ${server}.${doubt}` : `There is no login to ${server}.`,
  );
}

function targetOf({ url, headers = {}, type, openapi }: ServerSpec): Target {
  if (openapi !== undefined)
    throw new InputError("only an MCP server has a login. Give this API its key in `headers`.");
  if (url === undefined)
    throw new InputError("only an MCP server with a `url` has a login. Give this one its key in `env`.");
  const { env } = process;
  return {
    url: new URL(expand(url, env)),
    headers: expandAll(headers, env),
    sse: type === "sse",
    home: pawlHome(),
    env,
  };
}

/** With no file and no run, it looks in the procedure here, and then in the latest run. */
async function serverNamed(operator: Operator, name: string, file?: string, run?: string): Promise<ServerSpec> {
  const inFolder = file !== undefined || (run === undefined && existsSync(DEFAULT_FILE));
  const here = inFolder ? serversIn(procedureFile(file)) : {};
  const pinned = file === undefined && !own(here, name) ? await serversOfRun(operator, run) : {};
  const servers = { ...pinned, ...here };
  const spec = own(servers, name);
  if (spec) return spec;
  const known = Object.keys(servers).length > 0 ? `, only ${Object.keys(servers).join(", ")}` : "";
  throw new InputError(`found no server "${name}"${known}. Name the procedure that has it: pawl login ${name} FILE`);
}

function serversIn(file: string): Record<string, ServerSpec> {
  if (/"mcpServers"\s*:/.test(readText(file, file))) return specsIn(file);
  return load({ procedure: { file }, workspace: process.cwd() }).procedure.servers;
}

async function serversOfRun(operator: Operator, named?: string): Promise<Record<string, ServerSpec>> {
  if (named === undefined && !(await operator.call("latest", { folder: process.cwd() }))) return {};
  const { source } = await operator.call("definition", { run: await runMeant(operator, named) });
  return compilePinned(source).servers;
}
