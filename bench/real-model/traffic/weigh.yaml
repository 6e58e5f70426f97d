pawl: 1
name: weigh
instructions: >-
  An affiliate's traffic has been tested for spoofing. Say whether the two tests are conclusive evidence of a violation.
  Tests that found nothing wrong are not.
states:
  weigh:
    do: "Traffic analysis: {{item.traffic}}. Source verification: {{item.sources}}."
    next:
      - { on: violation_shown, to: done }
      - { on: nothing_shown, to: done }
  done: { end: done }
output:
  evidence: 'has(data.violation_shown) ? "conclusive" : "not conclusive"'
