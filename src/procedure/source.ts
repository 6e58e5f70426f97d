import { own } from "../protocol/json.js";
import type { ProcedureSource } from "../protocol/operator.js";
import { compile } from "./compile/index.js";
import type { Procedure } from "./model.js";

/** Compiles a procedure as a run pinned it, whatever has happened to its files since. */
export function compilePinned({ name, text, includes, flags }: ProcedureSource): Procedure {
  return compile(
    name,
    text,
    (path) => {
      const included = own(includes, path);
      if (included === undefined) throw new Error(`${path} was not pinned with the run`);
      return included;
    },
    flags,
  );
}
