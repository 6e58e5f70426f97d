import { hash } from "node:crypto";
import { InputError } from "../../protocol/errors.js";
import { groupBy, type JsonObject, objectOf } from "../../protocol/json.js";
import { plainName } from "../../protocol/tools.js";
import type { ApiDocument } from "./document.js";

/** An API's operations, and the name of each as a tool. */

export interface Operation {
  method: string;
  path: string;
  /** Its Operation Object, and the Path Item Object that holds it. */
  own: JsonObject;
  shared: JsonObject;
}

/** `fetch` can't send TRACE. */
export const METHODS = ["get", "head", "options", "post", "put", "patch", "delete"];

/** No name depends on the order of the file, or an edit there could move a contract to another operation. */
export function operationsIn(document: ApiDocument): Map<string, Operation> {
  const operations = Object.entries(objectOf(document.root.paths)).flatMap(([path, item]) => {
    const shared = path.startsWith("/") ? document.resolve(item) : {};
    return METHODS.filter((method) => shared[method]).map(
      (method): Operation => ({ method: method.toUpperCase(), path, own: document.resolve(shared[method]), shared }),
    );
  });
  if (operations.length === 0) throw new InputError("it has no operations");
  return named(operations, [
    (operation) => idOf(operation) || placeOf(operation),
    (operation) => [idOf(operation), placeOf(operation)].filter(Boolean).join("_"),
    (operation) => `${placeOf(operation)}_${hash("sha256", operation.path).slice(0, 8)}`,
  ]);
}

export function readsOnly({ method }: Operation): boolean {
  return method === "GET" || method === "HEAD";
}

/** Those that one way of naming can't tell apart all get the next. */
function named(operations: Operation[], ways: Array<(operation: Operation) => string>): Map<string, Operation> {
  const names = new Map<string, Operation>();
  let left = operations;
  for (const way of ways) {
    left = [...groupBy(left, way)].flatMap(([name, rivals]) => {
      if (rivals.length > 1 || names.has(name)) return rivals;
      names.set(name, rivals[0] as Operation);
      return [];
    });
  }
  return names;
}

function idOf({ own: { operationId = "" } }: Operation): string {
  return plainName(String(operationId ?? ""));
}

function placeOf({ method, path }: Operation): string {
  return plainName(`${method.toLowerCase()}${path}`);
}
