import { z } from "zod";
import { YamlFile } from "../procedure/document.js";
import { type ProcedureSyntax, serverSettings } from "../procedure/syntax.js";
import { validateAs } from "../procedure/validate.js";
import { InputError } from "../protocol/errors.js";
import { isObject } from "../protocol/json.js";
import { readText } from "./prepare.js";

export type ServersSyntax = NonNullable<ProcedureSyntax["servers"]>;

/** Hosts keep settings of their own beside the ones that start a server. */
const foreign = z.record(z.string(), serverSettings);

/** The servers of a `.mcp.json`, or of any JSON or YAML file that has them under `mcpServers` or `servers`. */
export function readServers(path: string): ServersSyntax {
  const file = new YamlFile(path, readText(path, path));
  const { value } = file;
  const key = ["mcpServers", "servers"].find((name) => isObject(value) && name in value);
  if (key === undefined) throw new InputError(`${path} has no "mcpServers". Give a file such as .mcp.json.`);
  const found = validateAs(file, z.object({ [key]: foreign }))[key] ?? {};
  if (Object.keys(found).length === 0) throw new InputError(`${path} lists no server`);
  return found;
}
