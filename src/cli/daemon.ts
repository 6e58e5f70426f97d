import { ensureDaemon, findDaemon, stopDaemon } from "../client/daemon.js";
import { Operator } from "../client/operator.js";
import { InputError } from "../protocol/errors.js";
import { pawlHome } from "../protocol/home.js";
import type { Exposure } from "../protocol/operator.js";
import { VERSION } from "../protocol/version.js";
import { connectAsOperator, type Printing, print, type Subcommand } from "./common.js";
import { choosing } from "./flags.js";

interface Flags extends Printing {
  listen?: string;
  publicUrl?: string;
}

export const subcommand: Subcommand = {
  flags: (command) =>
    choosing(command, ["start", "stop", "status"])
      .option(
        "--listen <host:port>",
        'with start: also serve the page, the intake and /health here, until "off" is given',
      )
      .option("--public-url <url>", "with --listen: the address at which a reverse proxy offers that"),
  action: daemon,
};

async function daemon(action: "start" | "stop" | "status", flags: Flags): Promise<void> {
  const exposure = exposureOf(action, flags);
  if (action === "stop") await stopDaemon(connectAsOperator().home);
  const address = await (action === "start" ? ensureDaemon : findDaemon)(pawlHome());
  if (exposure !== undefined) await connectAsOperator().call("expose", { exposure });
  const outside = address?.version === VERSION && (await new Operator(pawlHome()).call("expose", {}));
  const text = address
    ? `The daemon is running: process ${address.pid}, at ${address.url}.${outside ? ` It serves ${outside.url} on ${outside.host}:${outside.port}.` : ""}`
    : "The daemon is not running.";
  const state = { running: address !== undefined, pid: address?.pid ?? null, url: address?.url ?? null };
  print(flags, { ...state, ...(outside && { publicUrl: outside.url }) }, text);
}

function exposureOf(action: string, { listen, publicUrl }: Flags): Exposure | null | undefined {
  if ((listen ?? publicUrl) === undefined) return undefined;
  if (action !== "start" || listen === undefined)
    throw new InputError("give these as: pawl daemon start --listen HOST:PORT --public-url URL");
  if (listen === "off") return null;
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(listen) ?? [];
  if (!host || !(Number(port) >= 1 && Number(port) <= 65_535))
    throw new InputError(`--listen ${listen}: give a host and a port, such as 127.0.0.1:7700`);
  if (publicUrl === undefined && ["0.0.0.0", "::"].includes(host))
    throw new InputError(`--listen ${listen} needs --public-url, the address at which people reach it`);
  const url = URL.parse(publicUrl ?? `http://${listen}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || url.username)
    throw new InputError(`--public-url ${publicUrl}: give an address such as https://pawl.example.com`);
  return { host, port: Number(port), url: url.href.replace(/\/+$/, "") };
}
