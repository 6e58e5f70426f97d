import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { DONE } from "../support/rig.js";
import { TOOLS } from "../support/scene.js";

/** Pawl makes every call itself, so these runs need no model. */
export function unattended(contract = {}, more = {}) {
  return {
    items: { key: "id" },
    servers: TOOLS,
    tools: { decide: { once: ["args.id"], ...contract } },
    states: { pay: { enter: [{ call: "decide", args: { id: "item.id" } }], next: [{ to: "done" }] }, done: DONE },
    ...more,
  };
}

/** An agent that is never asked anything. */
export const NO_MODEL = ["--agent", "ollama/none", "--base-url", "http://127.0.0.1:9/v1"];

export const paid = (box, tool = "decide") =>
  box.served().flatMap((call) => (call.tool === tool ? (call.args.id ?? call.args.order_id) : []));

export async function post(url, token, body = {}, headers = {}) {
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, connection: "close", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  return { status: response.status, body: await response.json() };
}

export function as(box, token, ...args) {
  return box.spawn(process.execPath, [join(import.meta.dirname, "../../dist/cli/main.js"), ...args], {
    env: { ...box.env, PAWL_TOKEN: token },
  }).done;
}

/** A command that stays up. `stop` sends it SIGTERM, and gives how it ended. */
export function service(box, ...args) {
  const { child, done, seen } = box.launch(...args);
  const stop = () => child.kill("SIGTERM") && done;
  onTestFinished(stop);
  return { stop, done, seen };
}

export async function listening(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { port: server.address().port, close };
}

export async function freePort() {
  const { port, close } = await listening();
  close();
  return port;
}

/** The files of the state folder that have these bytes. */
export function holding(box, text) {
  const home = box.env.PAWL_HOME;
  return readdirSync(home, { recursive: true }).filter(
    (name) =>
      statSync(join(home, name), { throwIfNoEntry: false })?.isFile() && readFileSync(join(home, name)).includes(text),
  );
}
