pawl: 1
name: score
instructions: Read the record, and answer each question about it with yes or no.
states:
  start:
    next:
      - { to: abusive, require: [{ that: item.score == "abusive" }] }
      - { to: misleading, require: [{ that: item.score == "misleading" }] }
      - { to: clean, require: [{ that: item.score == "clean" }] }
      - { to: personal }
  abusive:
    do: &record "The record: {{item.record}}"
    next:
      - on: scored
        to: done
        submit:
          type: object
          additionalProperties: { enum: ["yes", "no"] }
          required:
            - Is address_validity false?
            - Is email_pattern_suspicious true?
            - Is website_verified false?
            - Is connected_accounts 15 or more?
            - Is login_geographic_consistency false?
  misleading:
    do: *record
    next:
      - on: scored
        to: done
        submit:
          type: object
          additionalProperties: { enum: ["yes", "no"] }
          required:
            - Is website_verified false?
            - Is referral_source_quality Low or Medium?
            - Is order_patterns_suspicious true?
            - Is click_through_rate above 0.4?
  clean:
    do: *record
    next:
      - on: scored
        to: done
        submit:
          type: object
          additionalProperties: { enum: ["yes", "no"] }
          required:
            - Is address_validity true?
            - Is email_pattern_suspicious false?
            - Is website_verified true?
            - Is login_geographic_consistency true?
            - Is payment_method_shared false?
            - Is order_patterns_suspicious false?
  personal:
    do: *record
    next:
      - on: scored
        to: done
        submit:
          type: object
          additionalProperties: { enum: ["yes", "no"] }
          required:
            - Is payment_method_shared true?
            - Is connected_accounts from 1 to 14?
            - Is order_patterns_suspicious true?
            - Is referral_source_quality High?
  done: { end: done }
output:
  score: size(data.scored.filter(question, data.scored[question] == "yes"))
