# Pawl makes the lookups. The model weighs the evidence in one fresh context, and picks the action in another. No check
# reads the records.
pawl: 1
name: traffic-split
instructions: ""
params: { votes: 1 }
servers: { task: { command: set-by-eval } }
tools:
  "*": { bind: { partner_id: item.partner_id } }
  InvestigateViolations:
    bind: { registered_websites: "[item.registered_websites]", earnings_amount: item.earnings_amount }
  AnalyzeTrafficPatterns:
    bind:
      { engagement_score: item.engagement_score, conversion_rate: item.conversion_rate, bounce_rate: item.bounce_rate }
  ValidateReferralSources:
    bind: { unattributed_clicks: item.unattributed_clicks, top_referral_source: item.top_referral_source }
  CalculateRiskScore:
    bind:
      {
        violation_type: item.violation_type,
        engagement_score: item.engagement_score,
        conversion_rate: item.conversion_rate,
      }
  submit_decision: { irreversible: true, limits: { calls: 1 } }
items:
  types:
    {
      earnings_amount: number,
      engagement_score: number,
      conversion_rate: number,
      bounce_rate: number,
      unattributed_clicks: number,
    }
states:
  investigate:
    enter:
      - { call: InvestigateViolations }
      - { call: AnalyzeTrafficPatterns }
      - { call: ValidateReferralSources }
      - { call: CalculateRiskScore }
    next: [{ to: weigh }]
  weigh:
    best_of:
      n: params.votes
      procedure: weigh.yaml
      pick: { vote: output.evidence, lead: 2 }
      with: { traffic: got.AnalyzeTrafficPatterns, sources: got.ValidateReferralSources }
    next: [{ to: choose }]
  choose:
    best_of:
      n: params.votes
      procedure: choose.yaml
      pick: { vote: output.action, lead: 2 }
      with: { risk: got.CalculateRiskScore, evidence: winner.output.evidence }
    next: [{ to: submit }]
  submit:
    enter: [{ call: submit_decision, args: { enforcement_action: winner.output.action } }]
    next: [{ to: done }]
  done: { end: done }
