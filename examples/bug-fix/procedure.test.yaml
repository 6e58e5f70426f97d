item: { id: median, report: The median is wrong }
given:
  - &failing { command: node --test, exit: 1, stdout: "code: 'ERR_ASSERTION'" }
define:
  - &write_test { call: edit, args: { path: test/median.test.js }, given: [{ added: [test/median.test.js] }] }
  - &fix { call: shell, args: { command: sed -i s/a/b/ src/stats.js }, given: [{ command: node --test, exit: 0 }] }
  - &finish { stop: "The numbers were sorted as text, and are now sorted by value." }

scenarios:
  - name: a bug is reproduced, fixed and summarised
    steps:
      - *write_test
      - { advance: reproduced, state: fix }
      - { <<: *finish, refused: node --test test/median.test.js }
      - *fix
      - { stop: Fixed., refused: Say what was wrong }
      - *finish
    status: done

  - name: a test that passes reproduces nothing
    steps:
      - *write_test
      - { advance: reproduced, given: [{ command: node --test, exit: 0 }], refused: must fail here }

  - name: a test that can't be loaded reproduces nothing, and can be mended
    steps:
      - *write_test
      - advance: reproduced
        given: [{ command: node --test, exit: 1, stdout: "code: 'ERR_MODULE_NOT_FOUND'" }]
        refused: not at an assertion
      - *write_test
      - { advance: reproduced, given: [*failing], state: fix }

  - name: a wrong test can be rewritten, and must then fail again
    steps:
      - *write_test
      - advance: reproduced
      - *fix
      - { advance: test_is_wrong, state: reproduce }
      - *write_test
      - { advance: reproduced, refused: must fail here }
      - { advance: reproduced, given: [*failing], state: fix }

  - name: the source can't be broken to make the test fail
    steps:
      - *write_test
      - { advance: reproduced, given: [{ changed: [src/stats.js] }], refused: src/stats.js was changed }
      - { advance: reproduced, state: fix }

  - name: a fix must keep the other tests passing, and leave every test alone
    steps:
      - *write_test
      - advance: reproduced
      - <<: *finish
        given: [{ command: node --test test/median.test.js, exit: 0 }]
        refused: "`node --test` and it exited 1"
      - *fix
      - { <<: *finish, given: [{ changed: [test/stats.test.js] }], refused: is protected }
      - { <<: *finish, given: [{ changed: [test/median.test.js] }], refused: test/median.test.js was changed }
