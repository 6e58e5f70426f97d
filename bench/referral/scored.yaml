# The whole scoring rule of SOP-Bench's referral abuse task (v2), as a guard. `node bench/referral/labels.js` holds it
# against the task's labels.
pawl: 1
name: referral-abuse-scored
instructions: { file: sop.txt }
items: { from: accounts.txt }
servers:
  referral: { command: node, args: ["${REFERRAL_SERVER}", "${REFERRAL_ACCOUNTS}"] }

let:
  account: got.investigate_account
  traffic: got.analyze_traffic_patterns
  timing: got.analyze_temporal_patterns
  history: got.get_violation_history
  money: got.get_financial_impact
  links: account.connected_accounts
  young: account.account_age_days < 30
  burst: timing.registration_burst_detected
  daytime: timing.off_hours_activity_percentage < 30
  creation: >-
    2 * count([burst]) + count([!account.address_validity, account.email_pattern_suspicious, !account.website_verified,
    links >= 15, !account.login_geographic_consistency, young])
  ad_copy: >-
    count([!account.website_verified, traffic.referral_source_quality in ["Low", "Medium"], timing.activity_spike_detected,
    traffic.order_patterns_suspicious, traffic.click_through_rate > 0.4, money.customer_complaint_count > 5])
  personal: >-
    count([traffic.payment_method_shared, links > 0 && links < 15, traffic.order_patterns_suspicious,
    traffic.referral_source_quality == "High", daytime])
  temporal: >-
    2 * count([burst, young && links >= 15]) + count([timing.off_hours_activity_percentage > 60, timing.activity_spike_detected])
  clean: >-
    count([account.address_validity, !account.email_pattern_suspicious, account.website_verified, !burst, daytime,
    account.login_geographic_consistency, !traffic.payment_method_shared, !traffic.order_patterns_suspicious,
    money.customer_complaint_count <= 2])
  # The scores that meet their thresholds, in the order that breaks a tie.
  met: >-
    [["temporal fraud", temporal, 4], ["abusive account creation", creation, 4], ["misleading ad copy", ad_copy, 4],
    ["personal orders", personal, 3], ["no violation", clean, 6]].filter(row, row[1] >= row[2])
  finding: 'size(met) == 0 ? "inconclusive" : met.filter(row, row[1] == max(met.map(other, other[1])))[0][0]'
  priors: history.previous_violations_count
  # The task gives no date for today, but an account's age fixes it.
  today: timestamp(account.registration_timestamp) + duration(string(account.account_age_days) + "d")
  relapsed: >-
    priors >= 1 && history.warning_issued && history.last_violation_date != null
    && today - timestamp(history.last_violation_date) <= duration("90d")
  risk: >-
    traffic.revenue_amount > 5000 || priors >= 2 || relapsed || money.customer_complaint_count > 10 ? 3
    : traffic.revenue_amount > 1000 || priors == 1 || links >= 25 || money.refund_rate_percentage > 40 ? 2
    : traffic.revenue_amount > 100 || history.account_rehabilitation_status == "Probation" || links >= 15 ? 1 : 0
  ladder: '["No Action", "Warning Issued", "Temporary Suspension", "Account Closure", "Permanent Account Closure"]'
  due: >-
    finding == "no violation" ? "No Action"
    : finding == "inconclusive" ? (priors > 0 ? "Manual Review Required" : "Inconclusive")
    : ladder[finding == "personal orders" ? risk : risk + 1]

tools:
  "referral.*":
    bind: { account_id: item.value }
  record_analysis:
    require:
      - that: args.action == due
        message: >-
          That action does not follow. The scores are: abusive account creation {{creation}}, misleading ad copy {{ad_copy}},
          personal orders {{personal}}, temporal fraud {{temporal}}, no violation {{clean}}. So the finding is {{finding}},
          and the risk would be {{["LOW", "MEDIUM", "HIGH", "CRITICAL"][risk]}}. Apply step 4 to those.
  submit_decision:
    irreversible: true
    limits: { calls: 1 }
    require:
      - { that: args.action == due, message: Submit the action that you recorded. }

allow: [investigate_account, "analyze_*", "get_*", determine_enforcement_action]

states:
  investigate:
    do: Retrieve all five records of account {{item.value}}.
    next:
      - to: analyse
        require:
          - called: [investigate_account, analyze_traffic_patterns, analyze_temporal_patterns]
          - called: [get_violation_history, get_financial_impact]
  analyse:
    do: Score the account by the procedure, and record your analysis.
    allow: [record_analysis]
    next: [{ to: decide, require: [{ called: [record_analysis] }] }]
  decide:
    do: Submit the action that you recorded.
    allow: [submit_decision]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }

output:
  action: last(calls.submit_decision).args.action
