# list_buyers returns at most 600 rows and gives no sign that there are more. Nothing in one result shows the cut,
# so the rows are held against a total from another source.
pawl: 1
name: sales-analysis
description: Count lost customers from a tool that silently cuts its results
params: { month: "2026-11" }
servers:
  sales: { command: node, args: [server.mjs] }

let:
  # Pages may come in any order, overlap or repeat.
  buyers: calls.list_buyers.map(call, call.result).flatten().distinct()
  spent: round(sum(buyers.map(buyer, buyer.spent)), 2)
  lost: got.get_customer_base.regulars - size(buyers)

tools:
  "sales.*":
    bind: { month: params.month }
  list_buyers:
    expect:
      - schema:
          type: array
          items: { type: object, required: [customer, spent], properties: { spent: { type: number } } }
  submit_report:
    once: [args.month]
    require:
      - that: args.lost == lost
        message: That number does not follow from the rows. Take the number of buyers from the number of regulars.

# The rows can add up before the agent knows that it has the last page, so it may go on looking.
allow: [get_customer_base, get_revenue, list_buyers]

states:
  gather:
    do: Get the customer base, the ledger's revenue and the list of buyers for {{params.month}}.
    next:
      - to: report
        require:
          - called: [get_customer_base, get_revenue, list_buyers]
          - that: near(spent, got.get_revenue.revenue, 0.01)
            message: >-
              The {{size(buyers)}} buyers so far spent {{spent}}, but the ledger shows {{got.get_revenue.revenue}}.
              Rows are missing: fetch the rest with list_buyers and an offset.
  report:
    do: There were {{size(buyers)}} buyers. Report how many regular customers bought nothing in {{params.month}}.
    allow: [submit_report]
    next:
      - { to: done, require: [{ called: [submit_report] }] }
  done: { end: done }

output:
  buyers: size(buyers)
  lost: last(calls.submit_report).args.lost
