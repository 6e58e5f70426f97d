pawl: 1
name: migrate-file
workspace: isolated
states:
  work:
    do: Migrate {{item.file}}.
    allow: ["*"]
    next:
      - on: stop
        to: done
        require:
          - changes: { only: "{{item.file}}" }
          - command: [node, check.mjs, "{{item.file}}"]
  done: { end: done }
