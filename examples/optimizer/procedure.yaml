# A tree search. Each node is one attempt at a cheaper duplicates.mjs, and its children start from its files.
pawl: 1
name: optimizer
description: Search a tree of rewrites for a cheaper function that stays correct, and backtrack from dead ends
params: { width: 2, levels: 2 }

states:
  search:
    enter: [{ command: node measure.mjs, as: before }]
    best_of:
      n: params.width
      procedure: node.yaml
      with: { levels: params.levels, cost: ran.before.json.cost }
      pick: { highest: -output.cost }
    next:
      - { to: done, require: [{ that: winner != null }] }
      - { to: no_gain }
  done: { end: done }
  no_gain: { end: failed }

output:
  before: ran.before.json.cost
  after: winner.output.cost
