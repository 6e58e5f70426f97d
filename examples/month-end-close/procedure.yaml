pawl: 1
name: month-end-close
description: Reconcile each bank account, have large adjustments approved, and post them once
params: { approve_above: 1000 }
items: { from: accounts.csv, key: account }
servers:
  books: { command: node, args: [server.mjs] }

let:
  gap: round(got.get_statement.closing - got.get_ledger.balance, 2)
  unbooked: got.get_statement.lines.filter(line, !(line.ref in got.get_ledger.entries.map(entry, entry.ref)))
  claimed: unbooked.filter(line, line.ref in args.refs)

tools:
  "books.*":
    bind: { account: item.account }
    error: type(result) == string && result.startsWith("Error")
  get_statement:
    expect:
      - that: near(result.opening + sum(result.lines.map(line, line.amount)), result.closing, 0.005)
        message: The statement's lines do not lead from its opening balance to its closing one, so some are missing.
  post_adjustment:
    once: [args.account, args.refs]
    limits: { calls: 1 }
    require:
      - grounded: [args.refs]
      - that: size(claimed) == size(args.refs) && near(sum(claimed.map(line, line.amount)), args.amount, 0.005)
        message: Cite only statement lines that the ledger lacks, and post exactly their sum.
      - that: near(args.amount, gap, 0.005)
        message: The adjustment must close the gap of {{gap}}. If no lines explain it, call pawl_ask.
      - approval: Post {{args.amount}} to {{item.name}}?
        if: abs(args.amount) > params.approve_above
    expect:
      - that: result.posted

states:
  # Pawl makes these calls itself, so an account that already agrees needs no model at all.
  compare:
    enter: [{ call: get_statement }, { call: get_ledger }]
    next:
      - { to: closed, require: [{ that: gap == 0 }] }
      - { to: adjust }
  adjust:
    do: >-
      The ledger of {{item.name}} is {{gap}} away from the bank's statement. Find the statement lines that the
      ledger lacks, and post one adjustment for them.
    allow: [post_adjustment, get_statement, get_ledger]
    next:
      - { to: verify, require: [{ called: [post_adjustment] }] }
  verify:
    enter: [{ call: get_ledger }]
    next:
      - { to: closed, require: [{ that: gap == 0 }] }
      - { to: still_open }
  closed: { end: done }
  still_open: { end: failed }

output:
  adjusted: sum(calls.post_adjustment.map(call, call.args.amount))
  balance: got.get_ledger.balance
