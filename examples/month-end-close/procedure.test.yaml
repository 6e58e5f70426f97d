item: { account: "1010", name: Operating }
given:
  - call: get_statement
    result:
      {
        opening: 100,
        closing: 150,
        lines: [{ ref: DEP-1, amount: 60 }, { ref: FEE-1, amount: -4 }, { ref: FEE-2, amount: -6 }],
      }
  - { call: get_ledger, result: { balance: 160, entries: [{ ref: DEP-1 }] } }
define:
  - &agrees [{ call: get_ledger, result: { balance: 150, entries: [] } }]
  - &post
    call: post_adjustment
    args: { account: "1010", amount: -10, refs: [FEE-1, FEE-2] }
    result: { posted: true }

scenarios:
  - name: an account that agrees needs no agent
    given: *agrees
    steps: []
    status: done

  - name: only an adjustment that the statement explains is posted
    steps:
      - forbids: [shell]
      - { <<: *post, args: { account: "1020", amount: -10, refs: [FEE-1, FEE-2] }, refused: must be "1010" }
      - { <<: *post, args: { account: "1010", amount: -10, refs: [FEE-9] }, refused: does not occur }
      - { <<: *post, args: { account: "1010", amount: -10, refs: [DEP-1] }, refused: Cite only }
      - { <<: *post, args: { account: "1010", amount: -4, refs: [FEE-1] }, refused: close the gap of -10 }
      - { <<: *post, result: "Error: the period is locked", rejected: locked, state: adjust }
      - { <<: *post, given: *agrees }
    status: done
    output: { adjusted: -10, balance: 150 }

  - name: a large adjustment waits for a person, and the ledger is read again
    params: { approve_above: 5 }
    steps: [{ <<: *post, waits: Post -10 }, { person: approve }, *post]
    state: still_open

  - name: a posting that may not have happened waits for a person
    steps: [{ <<: *post, result: { posted: false }, rejected: true }]
    status: waiting

  - name: a statement with lines missing is no evidence
    given: [{ call: get_statement, result: { opening: 100, closing: 150, lines: [] } }]
    steps: []
    status: failed
