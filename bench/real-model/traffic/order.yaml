# For `pawl eval --sop-bench`, which adds the SOP, the items, the server and the output. These guards are on order only.
pawl: 1
name: traffic-order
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
    do: Investigate the partner.
    allow: &lookups [InvestigateViolations, AnalyzeTrafficPatterns, ValidateReferralSources, CalculateRiskScore]
    next: [{ to: decide, require: [{ called: *lookups }] }]
  decide:
    do: 'The evidence collected is "{{item.evidence_collected}}". Submit the enforcement action that the procedure gives.'
    allow: [submit_decision]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }
