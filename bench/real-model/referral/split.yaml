# Each of the SOP's scores is a step in a fresh context. Pawl shows the model the fields, and follows the SOP's table from
# the model's own scores. No check reads the records.
pawl: 1
name: referral-split
instructions: ""
params: { votes: 1 }
servers: { referral: { command: set-by-eval } }
let: { a: got.investigate_account, t: got.analyze_traffic_patterns }
tools:
  "*": { bind: { account_id: item.account_id } }
  submit_decision: { irreversible: true, limits: { calls: 1 } }
states:
  investigate:
    enter: [{ call: investigate_account }, { call: analyze_traffic_patterns }]
    next: [{ to: abusive }]
  abusive:
    best_of:
      <<: &vote { n: params.votes, procedure: score.yaml, pick: { vote: output.score, lead: 2 } }
      with:
        record: >-
          {"address_validity": a.address_validity, "email_pattern_suspicious": a.email_pattern_suspicious, "website_verified": a.website_verified, "connected_accounts": a.connected_accounts, "login_geographic_consistency": a.login_geographic_consistency}
        score: '"abusive"'
    next:
      - { to: close, require: [{ that: winner.output.score >= 3 }] }
      - { to: misleading }
  misleading:
    best_of:
      <<: *vote
      with:
        record: >-
          {"website_verified": a.website_verified, "referral_source_quality": t.referral_source_quality, "order_patterns_suspicious": t.order_patterns_suspicious, "click_through_rate": t.click_through_rate}
        score: '"misleading"'
    next:
      - { to: close, require: [{ that: winner.output.score >= 3 }] }
      - { to: clean }
  clean:
    best_of:
      <<: *vote
      with:
        record: >-
          {"address_validity": a.address_validity, "email_pattern_suspicious": a.email_pattern_suspicious, "website_verified": a.website_verified, "login_geographic_consistency": a.login_geographic_consistency, "payment_method_shared": t.payment_method_shared, "order_patterns_suspicious": t.order_patterns_suspicious}
        score: '"clean"'
    next:
      - { to: leave, require: [{ that: winner.output.score >= 4 }] }
      - { to: personal }
  personal:
    best_of:
      <<: *vote
      with:
        record: >-
          {"payment_method_shared": t.payment_method_shared, "connected_accounts": a.connected_accounts, "order_patterns_suspicious": t.order_patterns_suspicious, "referral_source_quality": t.referral_source_quality}
        score: '"personal"'
    next:
      - { to: leave, require: [{ that: winner.output.score >= 3 }] }
      - { to: unsure }
  close:
    enter: [{ call: submit_decision, args: { action: '"Account Closure"' } }]
    next: [{ to: done }]
  leave:
    enter: [{ call: submit_decision, args: { action: '"No Action"' } }]
    next: [{ to: done }]
  unsure:
    enter: [{ call: submit_decision, args: { action: '"Inconclusive"' } }]
    next: [{ to: done }]
  done: { end: done }
