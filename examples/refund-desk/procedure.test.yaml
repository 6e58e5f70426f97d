define:
  small: &small { call: refund, args: { order_id: A-1, amount: 40 }, result: { refund_id: r1 } }
  large: &large { call: refund, args: { order_id: A-1, amount: 900 }, result: { refund_id: r2 } }
  sofa: &sofa { request_id: R-1, order_id: A-1, amount: 900, message: It never came. }
item: { request_id: R-1, order_id: A-1, amount: 40, message: It is broken. }
given:
  - { call: get_order, result: { total: 900, status: damaged } }
  - { call: tell_customer, result: { sent: true } }

scenarios:
  - name: a damaged order is refunded
    steps:
      - forbids: [tell_customer, shell]
      - { advance: decline, refused: is due }
      - { call: refund, args: { order_id: A-2, amount: 40 }, refused: it must be "A-1" }
      - { call: refund, args: { order_id: A-1, amount: 400 }, refused: it must be 40 }
      - *small
    state: done
    output: { outcome: refunded, refund_id: r1 }

  - name: an order that arrived well is declined
    given: [{ call: get_order, result: { total: 900, status: delivered } }]
    steps:
      - { call: refund, args: { order_id: A-1, amount: 40 }, refused: only a damaged or lost order }
      - { advance: decline }
    state: done
    output: { outcome: declined }

  - name: an order that the shop doesn't have needs no model
    given: [{ call: get_order, error: "404" }]
    steps: []
    state: done
    output: { outcome: not found }

  - name: a second request for one order gets the first one's refund
    given: [{ earlier: *small }]
    steps: [{ call: refund, args: { order_id: A-1, amount: 40 }, reused: true }]
    output: { outcome: refunded, refund_id: r1 }

  - name: a second request for another amount goes to a person
    given: [{ earlier: *large }]
    steps: [{ call: refund, args: { order_id: A-1, amount: 40 }, waits: with other arguments }]
    status: waiting

  - name: nothing is paid past the daily cap
    given: [{ quota: refunds, used: 4960.01 }]
    steps: [{ call: refund, args: { order_id: A-1, amount: 40 }, refused: used 4960.01 of its 5000 }]
    state: over_cap

  - name: a large refund takes two people of finance
    item: *sofa
    steps:
      - { call: refund, args: { order_id: A-1, amount: 900 }, waits: Refund 900 }
      - { person: approve, by: first, groups: [finance] }
      - { person: approve, by: second, groups: [finance] }
      - *large
    output: { outcome: refunded }

  - name: one that nobody approves in time is declined
    item: *sofa
    steps:
      - { call: refund, args: { order_id: A-1, amount: 900 }, waits: true }
      - { person: approve }
      - { person: expire }
    state: done
    output: { outcome: declined }
