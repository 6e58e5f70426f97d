import { Agent, request } from "node:http";
import { HttpError, InputError } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { isObject, parseJson } from "../protocol/json.js";

/** The request may or may not have arrived. Its `cause` is the connection's error. */
export class Unreachable extends Error {}

const loopback = new Agent({ keepAlive: true, noDelay: true });

/** Posts JSON to the daemon. It uses `node:http`, which loads in a fraction of the time that `fetch` takes. */
export async function post<Reply>(
  url: string,
  token: string,
  body: unknown,
  signal?: AbortSignal,
  agent = loopback,
): Promise<Reply> {
  const payload = stringify(body);
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    "content-length": Buffer.byteLength(payload),
  };
  const { status, answer } = await new Promise<{ status?: number; answer: string }>((resolve, reject) => {
    const fail = (error: Error): void =>
      reject(new Unreachable(`the daemon did not answer: ${error.message}`, { cause: error }));
    request(url, { method: "POST", agent, headers, signal }, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", fail);
      response.on("end", () => resolve({ status: response.statusCode, answer: Buffer.concat(chunks).toString() }));
    })
      .on("error", fail)
      .end(payload);
  });
  const reply = parseJson(answer);
  if (status === 200 && reply !== undefined) return reply as Reply;
  const message =
    isObject(reply) && typeof reply.message === "string" ? reply.message : `the daemon answered with status ${status}`;
  throw status === 400 ? new InputError(message, Object(reply).code) : new HttpError(status ?? 500, message);
}
