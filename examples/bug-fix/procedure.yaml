# Run this in a git repository. In a fresh copy of the example: git init && git add -A && git commit -m Start
pawl: 1
name: bug-fix
description: Reproduce a bug with a failing test, fix the source, and prove it (needs a git repository)
items: { from: bugs.csv }

let:
  # Only this new file may be written, so that no existing test can be weakened.
  test_file: '"test/" + item.id + ".test.js"'

allow: [read, search]

states:
  start:
    enter: [{ command: git rev-parse HEAD, as: head }]
    next:
      - { to: read, require: [{ that: ran.head.exit == 0 }] }
      - { to: not_in_a_git_repository }
  read:
    do: 'Read the code behind this report: "{{item.report}}"'
    allow: [{ shell: readonly }]
    next:
      - { to: reproduce, require: [{ called: [read] }] }
  reproduce:
    do: 'Write a test in {{test_file}} that fails because of this bug: "{{item.report}}"'
    allow: [{ edit: ["{{test_file}}"] }, { shell: [readonly, "node --test *"] }]
    next:
      - on: reproduced
        to: fix
        require:
          - called: [edit]
          - unchanged: ["**", "!{{test_file}}"]
          - { command: [node, --test, "{{test_file}}"], fails: true }
  fix:
    do: Change the source until {{test_file}} passes, and the rest of the suite with it.
    allow: [{ edit: ["src/**"] }, { shell: [readonly, "node --test *"] }]
    next:
      - on: fixed
        to: inspect
        require:
          - unchanged: ["test/**", package.json]
          - command: [node, --test, "{{test_file}}"]
          - command: node --test
  inspect:
    do: Run `git diff` and read what you changed.
    allow: [{ shell: [git diff] }]
    next:
      - { to: summarise, require: [{ called: [shell], since: inspect }] }
  summarise:
    do: End your turn with a summary of the cause and the fix.
    next:
      - on: stop
        to: done
        require:
          - that: size(data.stop.text) >= 40
            message: Say what was wrong and what you changed, in a sentence or two.
  done: { end: done }
  not_in_a_git_repository: { end: failed }

output:
  test: test_file
  summary: data.stop.text
