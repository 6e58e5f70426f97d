import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { HttpError } from "../protocol/errors.js";
import { own } from "../protocol/json.js";
import { shipped } from "../protocol/shipped.js";

const FILES: Record<string, [name: string, type: string]> = {
  "": ["index.html", "text/html"],
  "page.js": ["page.js", "text/javascript"],
  "page.css": ["page.css", "text/css"],
  "icon.svg": ["icon.svg", "image/svg+xml"],
};

export const PAGE_HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** The page's files hold no data, and are open to anyone. */
export async function servePageFile(
  { method }: IncomingMessage,
  response: ServerResponse,
  path: string,
): Promise<void> {
  const [name, type] = own(FILES, path) ?? [];
  if (!name) throw new HttpError(404, "there is nothing here");
  if (method !== "GET" && method !== "HEAD") throw new HttpError(405, "use GET");
  const content = await readFile(shipped(`dist/web/${name}`));
  response.writeHead(200, { "content-type": `${type}; charset=utf-8`, "content-length": content.length }).end(content);
}
