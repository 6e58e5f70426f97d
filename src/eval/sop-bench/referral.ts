import { asText, type Json, type JsonObject, own } from "../../protocol/json.js";
import type { Outcome } from "../serve.js";
import { INPUTS, readRows } from "./rows.js";

/** The two referral abuse tasks, on which the published experiment was run. Their tools are simple enough to need no Python. */

export interface Referral {
  /** The columns that each retrieval returns. */
  retrievals: Record<string, string[]>;
  actions: string[];
}

export const KEY = "account_id";

const words = (text: string): string[] => text.trim().split(/\s+/);
const ACCOUNT = words(`address_validity email_pattern_suspicious website_verified business_description account_status
  connected_accounts login_geographic_consistency`);
const TRAFFIC = words(`revenue_amount click_through_rate page_views device_distribution referral_source_quality
  payment_method_shared order_patterns_suspicious`);

export const REFERRAL: Record<string, Referral> = {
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

/** They never open the file of labels. */
export function referralTools(folder: string, { retrievals }: Referral): (tool: string, args: JsonObject) => Outcome {
  const rows = readRows(folder, INPUTS, Object.values(retrievals).flat());
  const accounts = new Map(rows.map((row) => [row[KEY], row]));
  return (tool, args) => {
    const id = asText(args[KEY] ?? null);
    const account = accounts.get(id);
    if (!account) return { said: `There is no account ${id}.`, failed: true };
    const columns = own(retrievals, tool);
    if (!columns) return { said: "Find the violation type, and take the action that the procedure gives for it." };
    return {
      said: { [KEY]: id, ...Object.fromEntries(columns.map((column) => [column, typed(account[column] ?? "")])) },
    };
  };
}

function typed(cell: Json): Json {
  const text = asText(cell);
  const word = own<Json>({ True: true, False: false, "": null }, text);
  return word !== undefined ? word : /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text) ? Number(text) : text;
}
