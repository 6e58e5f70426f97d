pawl: 1
name: refund-review
description: Look up each refund request, then decide it once, by the policy
instructions: { file: policy.md }
items: { from: refunds.csv, key: refund_id }
servers:
  shop: { command: node, args: [server.mjs] }

let:
  deserved: got.get_delivery.days_late > 5 || got.get_order.damaged

tools:
  "shop.*":
    bind: { refund_id: item.refund_id }
  submit_decision:
    once: [args.refund_id]
    limits: { calls: 1 }
    require:
      - that: args.decision != "approve" || deserved
        message: Approve only a late or damaged order. This one was {{got.get_delivery.days_late}} days late.
      - approval: Refund {{got.get_order.total}} on {{item.refund_id}}?
        if: args.decision == "approve" && got.get_order.total > 500

states:
  # The agent makes these lookups, to show the gate on their order. Pawl could make them itself, as in month-end-close.
  # pawl-ignore needs-no-model
  investigate:
    do: Look up the order and the delivery for {{item.refund_id}}.
    allow: [get_order, get_delivery]
    next:
      - { to: decide, require: [{ called: [get_order, get_delivery] }] }
  decide:
    do: Apply the policy and submit one decision.
    allow: [submit_decision, get_order, get_delivery]
    next:
      - { to: done, require: [{ called: [submit_decision] }] }
  done: { end: done }

output:
  decision: last(calls.submit_decision).args.decision
