import { isUtf8 } from "node:buffer";
import { stringify } from "../protocol/exact-json.js";
import {
  asText,
  canonical,
  holdsLongNumber,
  isObject,
  type Json,
  type JsonObject,
  parseJson,
  valueAt,
} from "../protocol/json.js";

/** What each kind of agent shows its model of an MCP result. What the model is not shown is no evidence that it looked. */

export interface Viewer {
  /** The types of binary content that reach the model. */
  media?: RegExp;
  /** With structured content, it shows that and drops the text, or all of the other content. Or it never shows it. */
  structured: "for-text" | "for-all" | "never";
  /** It parses structured content into doubles. */
  rounds?: true;
  /** It can show no more text than this, whatever its settings say. */
  bytesMax?: number;
  /** The largest image that it can send, in characters of base64. */
  imageMax?: number;
  /** It has no words of its own for what it can't send. A host says so itself, or saves it to a file. */
  plain?: true;
}

/** Over 100,000 tokens, which leaves most models no room to work. */
const PLAIN_BYTES_MAX = 500_000;

/** A client that shows `content` alone: its text, or its text and the images that every hosted model takes. */
export const PLAIN_VIEWERS = {
  text: { structured: "never", plain: true, bytesMax: PLAIN_BYTES_MAX },
  images: {
    media: /^image\/(png|jpeg|webp)$/,
    structured: "never",
    imageMax: 5 * 2 ** 20,
    plain: true,
    bytesMax: PLAIN_BYTES_MAX,
  },
} satisfies Record<string, Viewer>;

/** The key of a call's `_meta` with which a client that has no hooks names its viewer. */
export const VIEWER_META = "pawl/viewer";

export interface Presented<Result> {
  result: Result;
  /** For the call's report, if the model will miss a part all the same. Without `unseen`, the text is too long. */
  missed?: { outcome: "cut"; unseen?: string };
}

/**
 * Puts a result in the form of which the viewer shows most. `resultMax` is the most characters that it shows. `hide` masks
 * the secrets in text that came as base64, where they could not be found before.
 */
export function present<Result extends object>(
  given: Result,
  viewer: Viewer | undefined,
  resultMax = Infinity,
  hide: (text: string) => string = (text) => text,
): Presented<Result> {
  if (viewer === undefined) return { result: given };
  const { content: blocks, structuredContent: structured, ...rest } = given as JsonObject;
  const content = (Array.isArray(blocks) ? blocks.filter(isObject) : [])
    .map((block) => decoded(block, hide))
    .map((block) => {
      const tooLarge = block.type === "image" && String(block.data).length > (viewer.imageMax ?? Infinity);
      const type = binaryType(block);
      return { block, hidden: type !== undefined && (tooLarge || !viewer.media?.test(type)) ? type : undefined };
    });
  const shown = content.map(({ block, hidden }) =>
    hidden && viewer.plain ? { type: "text", text: `[${hidden} content, which this agent can't show]` } : block,
  );
  const displaces = viewer.structured === "for-all" && content.some(({ block }) => block.type !== "text");
  const asContent = structured !== undefined && (viewer.structured === "never" || displaces);
  if (asContent && !repeats(shown, structured)) shown.unshift({ type: "text", text: stringify(structured) });
  if (structured !== undefined && viewer.rounds && holdsLongNumber(structured))
    shown.push({ type: "resource", resource: { uri: "pawl:unrounded", text: stringify(structured) } });
  const result = {
    ...rest,
    content: shown,
    ...(structured !== undefined && !displaces && { structuredContent: structured }),
  } as Result;

  const replaces = structured !== undefined && !asContent;
  const texts = shown.filter(({ type }) => !replaces || type !== "text").map(textOf);
  const text = [...(replaces ? [stringify(structured)] : []), ...texts].filter(Boolean).join("\n");
  if (text.length > resultMax || Buffer.byteLength(text) > (viewer.bytesMax ?? Infinity))
    return { result, missed: { outcome: "cut" } };
  const lost = new Set(content.flatMap(({ block, hidden }) => (hidden && !isForUser(block) ? hidden : [])));
  return lost.size > 0
    ? { result, missed: { outcome: "cut", unseen: `its ${[...lost].join(" and ")} content` } }
    : { result };
}

/** A block as text. One that is binary has none. */
export function textOf(block: JsonObject): string {
  const { type, text, resource, name, uri, description } = block;
  if (type === "resource_link")
    return `[Link to the resource ${name} at ${uri}]${description ? ` ${description}` : ""}`;
  if (isObject(resource))
    return typeof resource.text === "string" ? `[Resource ${resource.uri}]\n${resource.text}` : "";
  return typeof text === "string" ? text : "";
}

/** A resource in base64 is shown to no model as it is, though it may hold plain text or an image. */
function decoded(block: JsonObject, hide: (text: string) => string): JsonObject {
  const { resource, ...rest } = block;
  if (!isObject(resource) || typeof resource.blob !== "string") return block;
  const { blob, ...about } = resource;
  const mimeType = String(about.mimeType ?? "");
  if (/^image\/(?!svg)/.test(mimeType)) return { ...rest, type: "image", mimeType, data: blob };
  const bytes = Buffer.from(blob, "base64");
  const isText = !/^(audio\/|video\/|application\/pdf)/.test(mimeType) && isUtf8(bytes) && !bytes.includes(0);
  return isText ? { ...rest, resource: { ...about, text: hide(bytes.toString()) } } : block;
}

function binaryType({ type, mimeType, resource }: JsonObject): string | undefined {
  if (type === "text" || type === "resource_link" || (isObject(resource) && typeof resource.text === "string"))
    return undefined;
  return String((isObject(resource) ? resource.mimeType : mimeType) ?? "binary");
}

/** The server says that the model has no need of it. */
function isForUser(block: JsonObject): boolean {
  const audience = valueAt(block, "annotations.audience");
  return Array.isArray(audience) && audience.includes("user") && !audience.includes("assistant");
}

/** Most servers repeat their structured content as text. Python's wraps a value that is no object in `result`. */
function repeats(blocks: JsonObject[], structured: Json): boolean {
  const texts = blocks.filter(({ type }) => type === "text").map(textOf);
  const values = texts.map((text) => parseJson(text) ?? text);
  const wrapped = isObject(structured) && Object.keys(structured).length === 1 ? structured.result : undefined;
  const said = new Set([...values, values].map(canonical));
  return (
    said.has(canonical(structured)) ||
    (wrapped !== undefined && (said.has(canonical(wrapped)) || texts.includes(asText(wrapped))))
  );
}
