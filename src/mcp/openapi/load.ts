import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { fetchWith } from "../../process/fetch.js";
import { codeOf, InputError } from "../../protocol/errors.js";
import { listOf, objectOf, own } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import { isAddress, type ServerSpec } from "../../protocol/tools.js";
import { VERSION } from "../../protocol/version.js";
import { explain } from "../upstream/failures.js";
import { expand, expandAll } from "../upstream/identity.js";
import { ApiDocument, DOCUMENT_MB_MAX } from "./document.js";
import { bytesOf, send } from "./http.js";
import type { Base } from "./request.js";
import { type ApiTool, toolsIn } from "./tools.js";

/** Gets an API's file, and works out where its requests go. */

const DOWNLOAD_MS = 60_000;

export interface Loaded {
  document: ApiDocument;
  tools: Map<string, ApiTool>;
}

export async function loadApi(spec: ServerSpec, directory: string, env: Env): Promise<Loaded> {
  const source = expand(spec.openapi ?? "", env);
  try {
    const bytes = isAddress(source)
      ? await download(new URL(source), spec, env)
      : await read(resolve(directory, expand(spec.cwd ?? ".", env), source));
    if (!isUtf8(bytes)) throw new Error("it is not text in UTF-8. Save it as that");
    const document = new ApiDocument(bytes.toString().replace(/^\ufeff/, ""));
    return { document, tools: toolsIn(document, spec) };
  } catch (error) {
    throw new InputError(`${spec.openapi}: ${codeOf(error) === "ENOENT" ? "it does not exist" : explain(error)}`);
  }
}

export function baseOf({ root }: ApiDocument, spec: ServerSpec, env: Env): Base {
  const source = expand(spec.openapi ?? "", env);
  const from = isAddress(source) ? new URL(source) : undefined;
  const { url: template = "/", variables } = objectOf(listOf(root.servers)[0]);
  const byDefault = (_: string, name: string): string => String(objectOf(own(objectOf(variables), name)).default ?? "");
  const url =
    spec.url === undefined
      ? URL.parse(String(template).replace(/\{([^{}]*)\}/g, byDefault), from?.href)
      : URL.parse(expand(spec.url, env));
  if (!url || !isAddress(url.href))
    throw new InputError(
      spec.url === undefined
        ? `${spec.openapi} names no address for the API. Give the server a \`url\``
        : `its url, ${spec.url}, is not an HTTP address`,
    );
  if (url.username || url.password)
    throw new InputError("its url holds a user or a password. Put those in an Authorization header");
  // Whoever can change that file could otherwise have the key sent to them.
  if (spec.url === undefined && spec.headers && from && from.origin !== url.origin)
    throw new InputError(
      `${spec.openapi} would send the server's headers to ${url.origin}. If that is right, give it as the \`url\``,
    );
  return { url, headers: headersOf(spec, env) };
}

function headersOf({ headers: given = {} }: ServerSpec, env: Env): Headers {
  const headers = new Headers({ "user-agent": `pawl/${VERSION}` });
  for (const [name, value] of Object.entries(expandAll(given, env))) {
    try {
      headers.set(name, value);
    } catch {
      throw new InputError(`its header "${name}" has a character that HTTP doesn't allow there`);
    }
  }
  return headers;
}

async function read(path: string): Promise<Buffer> {
  if ((await stat(path)).size > DOCUMENT_MB_MAX * 2 ** 20) throw new Error(`it is larger than ${DOCUMENT_MB_MAX} MB`);
  return readFile(path);
}

/** The server's headers go with the request only if the API itself serves the file. */
async function download(url: URL, spec: ServerSpec, env: Env): Promise<Buffer> {
  const signal = AbortSignal.timeout(DOWNLOAD_MS);
  const isOwn = spec.url !== undefined && URL.parse(expand(spec.url, env))?.origin === url.origin;
  const response = await (isOwn && spec.headers
    ? send({ url, method: "GET", headers: headersOf(spec, env) }, env, signal)
    : fetchWith(env)(url, { signal }));
  if (response.ok) return bytesOf(response, DOCUMENT_MB_MAX);
  await response.body?.cancel();
  throw new Error(`its host answered with status ${response.status}`);
}
