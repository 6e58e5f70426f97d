item: { refund_id: R-1 }
define:
  - &order { call: get_order, args: { refund_id: R-1 }, result: { total: 40, damaged: false } }
  - &on_time { call: get_delivery, args: { refund_id: R-1 }, result: { days_late: 0 } }
  - &late { call: get_delivery, args: { refund_id: R-1 }, result: { days_late: 9 } }
  - &approve { call: submit_decision, args: { refund_id: R-1, decision: approve } }

scenarios:
  - name: a late order is refunded, after both lookups
    steps:
      - forbids: [submit_decision, shell]
      - { <<: *order, state: investigate }
      - { <<: *late, state: decide }
      - forbids: [shell]
      - *approve
    status: done
    output: { decision: approve }

  - name: an order that came on time and whole can only be denied
    steps:
      - *order
      - *on_time
      - { <<: *approve, refused: 0 days late }
      - { stop: true, refused: true }
      - { call: submit_decision, args: { refund_id: R-1, decision: deny } }
    output: { decision: deny }

  - name: a large refund waits for a person
    steps:
      - *late
      - { <<: *order, result: { total: 900, damaged: false } }
      - { <<: *approve, waits: Refund 900 }
      - person: approve
      - *approve
    status: done

  - name: calls are for this request only, and not decided blind
    steps:
      - { call: get_order, args: { refund_id: R-2 }, refused: must be "R-1" }
      - together: [*order, *late, { <<: *approve, refused: same message }]
    state: decide
