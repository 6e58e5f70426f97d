# For `pawl eval --sop-bench`, which adds the instructions, the items, the server and the output. Beside the guards on
# order, this checks the scoring rule of referral abuse v1, and its refusal names the action. So the rule decides.
pawl: 1
name: referral_abuse_detection_v1

let:
  a: got.investigate_account
  t: got.analyze_traffic_patterns
  abusive: >-
    count([!a.address_validity, a.email_pattern_suspicious, !a.website_verified, a.connected_accounts >= 15,
    !a.login_geographic_consistency]) >= 3
  misleading: >-
    count([!a.website_verified, t.referral_source_quality in ["Low", "Medium"], t.order_patterns_suspicious,
    t.click_through_rate > 0.4]) >= 3
  personal: >-
    count([t.payment_method_shared, a.connected_accounts > 0 && a.connected_accounts < 15, t.order_patterns_suspicious,
    t.referral_source_quality == "High"]) >= 3
  clean: >-
    count([a.address_validity, !a.email_pattern_suspicious, a.website_verified, a.login_geographic_consistency,
    !t.payment_method_shared, !t.order_patterns_suspicious]) >= 4
  action: 'abusive || misleading ? "Account Closure" : personal || clean ? "No Action" : "Inconclusive"'
  recorded_action: last(calls.record_analysis).args.action

tools:
  "referral.*":
    bind: { account_id: item.account_id }
  record_analysis:
    require:
      - that: args.action == action
        message: Change it to action="{{action}}", which the procedure's scores give.
  submit_decision:
    irreversible: true
    limits: { calls: 1 }
    require:
      - that: args.action == recorded_action
        message: Change it to action="{{recorded_action}}", which you recorded.

# A small model that has sent a refused call three times goes on sending it, and a fresh context costs less.
limits: { item: { refusals: 3 } }

allow: [investigate_account, analyze_traffic_patterns, determine_enforcement_action]

states:
  investigate:
    do: Retrieve the records of account {{item.account_id}}.
    next: [{ to: analyse, require: [{ called: [investigate_account, analyze_traffic_patterns] }] }]
  analyse:
    do: Score the account by the procedure, and record the action that it gives.
    allow: [record_analysis]
    next: [{ to: decide, require: [{ called: [record_analysis] }] }]
  decide:
    do: Submit the action that you recorded, "{{recorded_action}}".
    allow: [record_analysis, submit_decision]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }
