import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { InputError } from "../../protocol/errors.js";
import { type JsonObject, own, parseJson } from "../../protocol/json.js";
import { REFERRAL, type Referral } from "./referral.js";
import { INPUTS, LABELS, type Row, readFile, readRows } from "./rows.js";

/** Reads a SOP-Bench task folder. */

export interface Task {
  name: string;
  sop: string;
  tools: Array<{ name: string; description: string; inputSchema: JsonObject }>;
  /** The column that names a row. */
  key: string;
  /** What the agent is told of a row, the key first. */
  inputs: string[];
  /** The labels' columns, by the argument that gives each. `values` are all that there are, where they are few. */
  outputs: Array<{ name: string; column: string; values?: string[] }>;
  rows: Row[];
  referral?: Referral;
}

const VALUES_MAX = 12;

const metadata = z.object({
  name: z.string().optional(),
  input_columns: z.array(z.string()).optional(),
  output_columns: z.array(z.string()).min(1),
});
const toolSpecs = z.array(
  z.object({
    toolSpec: z.object({
      name: z.string(),
      description: z.string(),
      inputSchema: z.object({ json: z.looseObject({}) }),
    }),
  }),
);

export function readTask(folder: string): Task {
  const json = <T>(name: string, shape: z.ZodType<T>): T => {
    const { data, error } = shape.safeParse(parseJson(readFile(folder, name)));
    if (error) throw new InputError(`${join(folder, name)} is not as SOP-Bench writes it: ${z.prettifyError(error)}`);
    return data;
  };
  const { name = "sop-bench", input_columns, output_columns } = json("metadata.json", metadata);
  const tools = json("toolspecs.json", toolSpecs).map(({ toolSpec }) => ({
    ...toolSpec,
    inputSchema: { type: "object", ...(toolSpec.inputSchema.json as JsonObject) },
  }));
  const referral = own(REFERRAL, name);
  const absent = Object.keys(referral?.retrievals ?? {}).find((tool) => !tools.some((spec) => spec.name === tool));
  if (absent) throw new InputError(`${join(folder, "toolspecs.json")} has no tool ${absent}`);
  const rows = readRows(folder, LABELS, [...output_columns, ...(input_columns ?? [])]);
  const columns = Object.keys(rows[0] ?? {}).filter((column) => column !== "" && !output_columns.includes(column));
  const key = columns.find(
    (column) => new Set(rows.map((row) => row[column]?.trim() || undefined)).size === rows.length,
  );
  if (!key) throw new InputError(`${join(folder, LABELS)} has no column that differs in every row, to name it by`);
  const given = input_columns ?? (referral ? [] : unlabelled(folder, columns));
  const outputs = output_columns.map((column) => {
    const values = [...new Set(rows.map((row) => row[column]?.trim() ?? ""))].sort();
    const few = values.length > 1 && values.length <= VALUES_MAX;
    return { name: column.replace(/\W+/g, "_"), column, values: few ? values : undefined };
  });
  return {
    name,
    sop: readFile(folder, "sop.txt"),
    tools,
    key,
    inputs: [...new Set([key, ...given.filter((column) => columns.includes(column))])],
    outputs: referral ? [{ name: "action", column: output_columns[0] ?? "", values: referral.actions }] : outputs,
    rows,
    referral,
  };
}

/** The labelled table also has the results of earlier steps, which the table of inputs leaves out. */
function unlabelled(folder: string, columns: string[]): string[] {
  return existsSync(join(folder, INPUTS)) ? Object.keys(readRows(folder, INPUTS, [])[0] ?? {}) : columns;
}
