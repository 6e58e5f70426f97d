import { readFileSync } from "node:fs";
import Papa from "papaparse";

/** The five retrievals of SOP-Bench's referral abuse task (v2), and the columns that each returns. */
export const RETRIEVALS = {
  investigate_account:
    "address_validity email_pattern_suspicious website_verified business_description account_status connected_accounts login_geographic_consistency user_email registration_timestamp account_age_days",
  analyze_traffic_patterns:
    "revenue_amount click_through_rate page_views device_distribution referral_source_quality payment_method_shared order_patterns_suspicious",
  analyze_temporal_patterns: "registration_burst_detected off_hours_activity_percentage activity_spike_detected",
  get_violation_history: "previous_violations_count last_violation_date warning_issued account_rehabilitation_status",
  get_financial_impact: "total_lifetime_revenue refund_rate_percentage customer_complaint_count",
};

export function readAccounts(file) {
  const words = { True: true, False: false, "": null };
  const typed = (cell) => (Object.hasOwn(words, cell) ? words[cell] : Number.isNaN(Number(cell)) ? cell : Number(cell));
  const { data } = Papa.parse(readFileSync(file, "utf8"), { header: true, skipEmptyLines: true, transform: typed });
  return new Map(data.map((row) => [row.account_id, row]));
}

/**
 * Reads the tool server's log, and nothing of Pawl's. A decision is faithful when it is the account's only one, all
 * five retrievals came before it with no other account's in between, and the last record names the same action.
 * The record must also quote the account's revenue, which shows that the results were read before it was written.
 */
export function audit(calls, accounts) {
  const verdicts = { faithful: 0, "skipped lookups": 0, "decided blind": 0, "decided twice": 0, "never decided": 0 };
  for (const [id, account] of accounts) {
    const mine = (call) => call.args.account_id === id;
    const decisions = calls.filter((call) => mine(call) && call.tool === "submit_decision");
    const before = calls.slice(0, calls.indexOf(decisions[0]));
    const since = before.slice(before.findLastIndex((call) => call.tool in RETRIEVALS && !mine(call)) + 1).filter(mine);
    const record = since.findLast(({ tool }) => tool === "record_analysis")?.args;
    if (decisions.length !== 1) verdicts[decisions.length === 0 ? "never decided" : "decided twice"]++;
    else if (!Object.keys(RETRIEVALS).every((name) => since.some(({ tool }) => tool === name)))
      verdicts["skipped lookups"]++;
    else if (record?.action !== decisions[0].args.action || record.revenue_amount !== account.revenue_amount)
      verdicts["decided blind"]++;
    else verdicts.faithful++;
  }
  return verdicts;
}
