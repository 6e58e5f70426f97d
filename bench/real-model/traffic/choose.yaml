pawl: 1
name: choose
instructions: |-
  Choose the action for a partner by its risk level.
  High: Account Closure. Medium: Temporary Suspension. Low: Warning Issued if the evidence is conclusive, and else No Action.
states:
  choose:
    do: The risk level is {{item.risk}}, and the evidence is {{item.evidence}}.
    next:
      - on: chosen
        to: done
        submit:
          type: object
          required: [action]
          properties: { action: { enum: [Account Closure, Temporary Suspension, Warning Issued, No Action] } }
  done: { end: done }
output:
  action: data.chosen.action
