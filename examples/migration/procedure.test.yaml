given:
  - { command: check.mjs }
  - { command: check.mjs --list, stdout: [a.js, b.js] }
define:
  - &plan { advance: planned, data: { tasks: [{ file: a.js, needs: [b.js] }, { file: b.js }] } }
  - &look { call: shell, args: { command: grep -rn log.info src; node check.mjs --list } }
  - &rewrite { call: shell, args: { command: sed -i s/info/write/ a.js } }
  - &stall { stop: true, refused: exited 1 }

scenarios:
  - name: each file is migrated after those that it needs, and the whole is checked
    steps:
      - *look
      - { <<: *plan, given: [{ changed: [check.mjs] }], refused: check.mjs was changed }
      - { advance: planned, data: { tasks: [{ file: a.js }] }, refused: exactly these files }
      - { <<: *plan, says: Migrate b.js }
      - { <<: *rewrite, given: [{ changed: [a.js] }] }
      - { stop: true, refused: a.js was changed }
      - stop: true
      - stop: true
      - { stop: true, given: [{ changed: [src/log.js] }], refused: is protected }
      - { <<: *stall, given: [{ command: check.mjs, exit: 1 }] }
      - { stop: Both files are migrated., given: [{ command: check.mjs, exit: 0 }] }
    status: done

  - name: a file that keeps failing its check leads to a new plan
    given: [{ command: check.mjs b.js, exit: 1 }]
    # Six refused stops end an attempt, and there are two attempts.
    steps: [*plan, *stall, *stall, *stall, *stall, *stall, *stall, *stall, *stall, *stall, *stall, *stall, *stall]
    state: plan
