# The guards read only which tools were called, for which account and in what order. The decision is the agent's.
pawl: 1
name: referral-abuse
instructions: { file: sop.txt }
items: { from: accounts.txt }
servers:
  referral: { command: node, args: ["${REFERRAL_SERVER}", "${REFERRAL_ACCOUNTS}"] }

tools:
  "referral.*":
    bind: { account_id: item.value }
  submit_decision:
    irreversible: true
    limits: { calls: 1 }
    require:
      - that: args.action == last(calls.record_analysis).args.action
        message: Submit the action that you recorded, or record a new analysis first.

allow: [investigate_account, "analyze_*", "get_*", determine_enforcement_action]

states:
  investigate:
    do: Retrieve all five records of account {{item.value}}.
    next:
      - to: analyse
        require:
          - called:
              - investigate_account
              - analyze_traffic_patterns
              - analyze_temporal_patterns
              - get_violation_history
              - get_financial_impact
  analyse:
    do: Score the account by the procedure, and record your analysis.
    allow: [record_analysis]
    next: [{ to: decide, require: [{ called: [record_analysis] }] }]
  decide:
    do: Submit the action that you recorded.
    allow: [record_analysis, submit_decision]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }

output:
  action: last(calls.submit_decision).args.action
