import { messageOf } from "../../protocol/errors.js";
import type { JsonObject } from "../../protocol/json.js";
import { secondsIn } from "../../protocol/span.js";
import { suggest } from "../../protocol/suggest.js";
import type { Check } from "../checks.js";
import type { Path, YamlFile } from "../document.js";
import { BUILT_IN_NAMES, Compiler, type Expression, ExpressionError, type Reference } from "../expression/index.js";
import { compileSchema, type Schema } from "../json-schema.js";
import { type Procedure, readsOf } from "../model.js";
import type { ProcedureSyntax, Scalar } from "../syntax.js";
import { splitTemplate, type Template } from "../template.js";

/** Which of those an expression can see where it stands. */
export type Sees = ReadonlyArray<keyof typeof UNSEEN>;

/** The names that exist only in some places, and what to do elsewhere. */
const UNSEEN = {
  args: "use last(calls.TOOL).args, or move this into a contract",
  result: "use got.TOOL, or move this under expect",
  output: "use winner.output or children, or move this under pick",
};

/** What a procedure gets from the run around it. */
export interface Surroundings {
  /** Its own and those that it inherits. */
  params: JsonObject;
  servers: readonly string[];
  /** Notes a child procedure, and gives its id. Throws if its file can't be read. */
  child(path: string): string;
  /** Gives the text of a file. Throws if it can't be read. */
  include(path: string): string;
}

const TIMEOUT_MAX_SECONDS = 24 * 3600;

/** Stands in for what failed to compile. The procedure is thrown away, but later errors are still found. */
const BROKEN: Expression = { source: "", references: [], evaluate: () => ({ ok: false, missing: false, problem: "" }) };

/** Compiles the small values of one file, and reports what is wrong with them. */
export class Context {
  readonly checks: Check[] = [];
  readonly columns: Procedure["columns"] = [];
  readonly parsed: Procedure["expressions"] = [];
  readonly lets = new Map<string, Expression>();
  private readonly compiler: Compiler;

  constructor(
    readonly file: YamlFile,
    readonly syntax: ProcedureSyntax,
    readonly surroundings: Surroundings,
  ) {
    const lets = Object.entries(syntax.let ?? {});
    this.compiler = new Compiler(
      lets.map(([name]) => name),
      surroundings.servers,
    );
    for (const [name, source] of lets) {
      if (BUILT_IN_NAMES.includes(name) || !/^[A-Za-z]\w*$/.test(name)) {
        const fix = `use letters, digits and _, and none of: ${BUILT_IN_NAMES.join(", ")}`;
        file.report(["let", name], "bad-name", `a let can't be named "${name}"`, fix, "key");
      } else {
        this.lets.set(name, this.parse(["let", name], String(source), 0, name));
      }
    }
    for (const name of this.lets.keys()) {
      if (!this.reach(name).includes(name)) continue;
      file.report(["let", name], "let-cycle", `"${name}" depends on itself`, "break the cycle", "key");
    }
  }

  expression(path: Path, source: Scalar, sees: Sees = [], offset = 0): Expression {
    const expression = this.parse(path, String(source), offset);
    for (const { name, offset: within } of expression.references) {
      const needed = new Set([name, ...this.reach(name)]);
      const unseen = (["args", "result", "output"] as const).find((part) => needed.has(part) && !sees.includes(part));
      if (!unseen) continue;
      const fix = UNSEEN[unseen];
      const through = name === unseen ? "" : `, and "${name}" reads it`;
      this.file.report(path, "expression", `there is no "${unseen}" here${through}`, fix, offset + within);
    }
    return expression;
  }

  expressions(path: Path, sources: Record<string, Scalar> = {}, sees: Sees = []): Map<string, Expression> {
    return new Map(
      Object.entries(sources).map(([name, source]) => [name, this.expression([...path, name], source, sees)]),
    );
  }

  /** One expression, or a list of them. */
  list(path: Path, sources: Scalar | Scalar[] = [], sees: Sees = []): Expression[] {
    return this.each(path, sources, (at, source) => this.expression(at, source, sees));
  }

  template(path: Path, text: string, sees: Sees = []): Template {
    return splitTemplate(text).map((part) => {
      if (typeof part === "string") return part;
      if (part.source !== null) return this.expression(path, part.source, sees, part.offset);
      this.file.report(
        path,
        "template",
        '"{{" is never closed',
        'add "}}", or write {{"{{"}} for the braces themselves',
        part.offset - 2,
      );
      return BROKEN;
    });
  }

  /** Compiles a value that is one entry or a list of them. */
  each<Entry extends Scalar, T>(path: Path, value: Entry | Entry[], compile: (path: Path, entry: Entry) => T): T[] {
    return Array.isArray(value) ? value.map((entry, i) => compile([...path, i], entry)) : [compile(path, value)];
  }

  schema(path: Path, json: JsonObject): Schema {
    try {
      return compileSchema(json);
    } catch (error) {
      this.file.report(
        path,
        "schema",
        `not a valid JSON Schema: ${messageOf(error)}`,
        "correct it, as JSON Schema 2020-12",
      );
      return { json, problem: () => undefined };
    }
  }

  /** Reads a file that the procedure names at `path`, in one of the surroundings' two ways. */
  read(path: Path, way: "child" | "include", file: string): string {
    try {
      return this.surroundings[way](file);
    } catch (error) {
      this.file.report(path, "missing-file", messageOf(error), "give a path relative to this file");
      return "";
    }
  }

  stateName(path: Path, name: string): string {
    const declared = Object.keys(this.syntax.states);
    if (!declared.includes(name))
      this.file.report(path, "unknown-state", `state "${name}" is not declared`, suggest(name, declared));
    return name;
  }

  seconds(path: Path, value: string | number | undefined, fallback: number): number {
    if (value === undefined) return fallback;
    const seconds = secondsIn(value);
    if (!(seconds > 0 && seconds <= TIMEOUT_MAX_SECONDS)) {
      this.file.report(
        path,
        "wrong-value",
        `"${value}" is not a timeout`,
        'write seconds, or a span such as "10m", of at most 24h',
      );
    }
    return seconds;
  }

  /** A span of any length, in seconds. */
  span(path: Path, value: string | number): number {
    const seconds = secondsIn(value);
    if (!(seconds > 0))
      this.file.report(
        path,
        "wrong-value",
        `"${value}" is not a span of time`,
        'write one such as "10m", "2h" or "30d"',
      );
    return seconds;
  }

  private parse(path: Path, source: string, offset: number, letName?: string): Expression {
    try {
      const expression = this.compiler.compile(source, letName);
      for (const reference of expression.references) this.note(path, reference, offset + reference.offset);
      this.parsed.push({ expression, path, offset });
      return expression;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      let { fix } = error;
      if (source.startsWith("{{")) fix = "this is an expression already: drop the {{ }}";
      if (/[“”‘’]/.test(source[error.offset] ?? "")) fix = "use straight quotes";
      this.file.report(path, "expression", error.message, fix, offset + error.offset);
      return BROKEN;
    }
  }

  private note(path: Path, { name, field, tested }: Reference, offset: number): void {
    if (field === undefined) return;
    if (name === "item") this.columns.push({ name: field, at: this.file.locate(path, offset), optional: tested });
    const params = Object.keys(this.surroundings.params);
    if (name === "params" && !tested && !params.includes(field)) {
      const fix = params.length > 0 ? suggest(field, params) : "declare it under params";
      this.file.report(path, "expression", `there is no param "${field}"`, fix, offset);
    }
  }

  /** Every name that a `let` reads, directly or through others. */
  private reach(name: string): string[] {
    const own = this.lets.get(name);
    return own ? readsOf(this, [own]).map((reference) => reference.name) : [];
  }
}
