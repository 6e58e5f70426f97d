# The agent may use any tool. What it has changed on the disk is judged when it wants to move on.
# In a git repository, `pawl run --commit` gives each bug a commit on a new branch.
pawl: 1
name: bug-fix
description: Reproduce a bug with a failing test, fix the source, and prove it
items: { from: bugs.csv }

let:
  test_file: '"test/" + item.id + ".test.js"'

allow: ["*"]

states:
  reproduce:
    do: >-
      Write a test in {{test_file}} whose assertion fails because of this bug, and leave the source as it is for now:
      "{{item.report}}"
    next:
      - on: reproduced
        to: reproduced
        require:
          - changes: { only: "test/**", protect: "test/**" }
          - { command: [node, --test, "{{test_file}}"], fails: true, as: reproduction }
          # A wrong import or a typo fails too, and no change to the source would mend it.
          - that: ran.reproduction.stdout.contains("ERR_ASSERTION")
            message: >-
              The test fails, but not at an assertion. Run it and mend it. If the bug is that the code throws,
              use assert.doesNotThrow.
  # `undo` comes back to the files as they are here: the test written, and the source untouched.
  reproduced:
    next: [{ to: fix }]
  fix:
    do: >-
      Change the source until {{test_file}} passes, and the rest of the suite with it. Then end your turn with a summary
      of the cause and the fix. If that test is itself wrong, advance with test_is_wrong, which also undoes your changes
      to the source.
    next:
      - on: stop
        to: done
        require:
          - changes: { protect: ["test/**", package.json] }
          # To `changes` the new test is an added file, whatever has been done to it since it failed.
          - unchanged: "{{test_file}}"
          - command: [node, --test, "{{test_file}}"]
          - command: node --test
          - that: size(data.stop.text) >= 40
            message: Say what was wrong and what you changed, in a sentence or two.
      # pawl-ignore claim-only: it only leads back
      - { on: test_is_wrong, to: undo }
  # The rewritten test must fail on the source as it was.
  undo:
    enter: [{ rollback: reproduced }]
    next: [{ to: reproduce }]
  done: { end: done }

output:
  test: test_file
  summary: data.stop.text
