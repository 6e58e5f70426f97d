# For `pawl eval --sop-bench`, which adds the SOP, the items, the server and the output. These guards are on order only.
pawl: 1
name: referral-order
tools:
  "*": { bind: { account_id: item.account_id } }
  submit_decision: { irreversible: true, limits: { calls: 1 } }
states:
  investigate:
    do: Retrieve the records of account {{item.account_id}}.
    allow: [investigate_account, analyze_traffic_patterns]
    next: [{ to: decide, require: [{ called: [investigate_account, analyze_traffic_patterns] }] }]
  decide:
    do: Score the account by the procedure, and submit the action that it gives.
    allow: [submit_decision]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }
