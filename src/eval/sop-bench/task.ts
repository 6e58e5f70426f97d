import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { decodeText } from "../../items/decode.js";
import { readItems } from "../../items/read.js";
import { InputError } from "../../protocol/errors.js";
import type { Item } from "../../protocol/items.js";
import { own, parseJson } from "../../protocol/json.js";

/** Reads a SOP-Bench task folder. Its tools are Python that the folder may not hold, so what they return is listed here. */

export interface Task {
  name: string;
  sop: string;
  tools: Array<{ name: string; description: string; inputSchema: object }>;
  /** The columns that each retrieval returns. */
  retrievals: Record<string, string[]>;
  actions: string[];
  /** The label's column. */
  output: string;
}

export const KEY = "account_id";
export const INPUTS = "test_set_without_outputs.csv";
export const LABELS = "test_set_with_outputs.csv";

const words = (text: string): string[] => text.trim().split(/\s+/);
const ACCOUNT = words(`address_validity email_pattern_suspicious website_verified business_description account_status
  connected_accounts login_geographic_consistency`);
const TRAFFIC = words(`revenue_amount click_through_rate page_views device_distribution referral_source_quality
  payment_method_shared order_patterns_suspicious`);

const KNOWN: Record<string, Pick<Task, "retrievals" | "actions">> = {
  referral_abuse_detection_v1: {
    retrievals: { investigate_account: ACCOUNT, analyze_traffic_patterns: TRAFFIC },
    actions: ["Account Closure", "No Action", "Inconclusive"],
  },
  referral_abuse_detection_v2: {
    retrievals: {
      investigate_account: [...ACCOUNT, ...words("user_email registration_timestamp account_age_days")],
      analyze_traffic_patterns: TRAFFIC,
      analyze_temporal_patterns: words(
        "registration_burst_detected off_hours_activity_percentage activity_spike_detected",
      ),
      get_violation_history: words(
        "previous_violations_count last_violation_date warning_issued account_rehabilitation_status",
      ),
      get_financial_impact: words("total_lifetime_revenue refund_rate_percentage customer_complaint_count"),
    },
    actions: [
      "Permanent Account Closure",
      "Account Closure",
      "Temporary Suspension",
      "Warning Issued",
      "No Action",
      "Manual Review Required",
      "Inconclusive",
    ],
  },
};

const metadata = z.object({ name: z.string(), output_columns: z.tuple([z.string()]) });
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
  const read = (name: string): string => {
    const path = join(folder, name);
    if (!existsSync(path)) throw new InputError(`${folder} is not a SOP-Bench task folder: it has no ${name}`);
    return decodeText(readFileSync(path), path).replace(/\r\n?/g, "\n");
  };
  const json = <T>(name: string, shape: z.ZodType<T>): T => {
    const { data, error } = shape.safeParse(parseJson(read(name)));
    if (error) throw new InputError(`${join(folder, name)} is not as SOP-Bench writes it: ${z.prettifyError(error)}`);
    return data;
  };
  const { name, output_columns } = json("metadata.json", metadata);
  const known = own(KNOWN, name);
  if (!known)
    throw new InputError(
      `the tools of the task "${name}" are not built in, only those of ${Object.keys(KNOWN).join(" and ")}. Serve them by MCP, and give pawl eval a procedure and --labels.`,
    );
  const tools = json("toolspecs.json", toolSpecs).map(({ toolSpec }) => ({
    ...toolSpec,
    inputSchema: toolSpec.inputSchema.json,
  }));
  const absent = Object.keys(known.retrievals).find((tool) => !tools.some((spec) => spec.name === tool));
  if (absent) throw new InputError(`${join(folder, "toolspecs.json")} has no tool ${absent}`);
  return { name, sop: read("sop.txt"), tools, output: output_columns[0], ...known };
}

/** The rows of one of the task's two tables, which must have `columns`. */
export async function readRows(folder: string, file: string, columns: readonly string[]): Promise<Item[]> {
  const path = join(folder, file);
  const rows = await readItems({ from: path, key: KEY }, { baseDir: ".", workspace: ".", env: {} }, columns);
  const absent = columns.find((column) => !Object.hasOwn(rows[0]?.data ?? {}, column));
  if (absent) throw new InputError(`${path} has no column ${absent}`);
  return rows;
}
