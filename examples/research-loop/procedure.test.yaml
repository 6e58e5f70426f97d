params: { trials: 2 }
given:
  - { command: lab.mjs measure, stdout: { kept: true } }
  - { command: lab.mjs ledger, stdout: { best: 9, trials: [baseline] } }
define:
  - &edit { call: edit, args: { path: model.mjs } }
  - &changed { advance: changed, data: { idea: a smaller step } }

scenarios:
  - name: a change that helps is kept, and one that doesn't is rolled back
    steps:
      - forbids: [{ call: edit, args: { path: lab.mjs } }, shell]
      - { <<: *changed, refused: no accepted call of edit }
      - *edit
      - { <<: *changed, state: change }
      - { <<: *changed, refused: since state "change" }
      - *edit
      - <<: *changed
        given:
          - { command: lab.mjs measure, stdout: { kept: false } }
          - { command: lab.mjs ledger, stdout: { best: 7, trials: [baseline, kept, discarded] } }
    status: done
    output: { error: 7 }

  - name: a baseline that can't be measured ends the item
    given: [{ command: lab.mjs measure, exit: 1 }]
    steps: []
    state: broken
