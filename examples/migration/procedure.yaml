# Try it with --jobs 3. Each file is migrated in a worktree of its own, and merged when its check passes.
# The agents may use any tool. What they have changed on the disk is judged when they want to move on.
pawl: 1
name: migration
description: Plan a migration over many files, run it in dependency order, and re-plan what fails
instructions: >-
  src/log.js has a new function, log.write({ level, text }). Every call of log.info(text) and log.warn(text)
  must become a call of it. Change nothing else.

allow: ["*"]

states:
  plan:
    enter: [{ command: node check.mjs --list, as: remaining }]
    do: >-
      Plan the migration of these files: {{ran.remaining.json}}. Give one task for each. Under needs, list the
      files of the plan that it imports, so that those are migrated first.
    limits: { visits: 3 }
    next:
      - on: planned
        to: migrate
        submit:
          type: object
          required: [tasks]
          properties:
            tasks:
              type: array
              items:
                type: object
                required: [file]
                properties: { file: { type: string }, needs: { type: array, items: { type: string } } }
        require:
          - changes: { only: "src/**" }
          - that: data.planned.tasks.map(task, task.file).sort() == ran.remaining.json.sort()
            message: "The plan must have exactly these files: {{ran.remaining.json}}"
  migrate:
    each: { of: data.planned.tasks, key: file, needs: needs, procedure: file.yaml }
    next:
      - { to: summarise, require: [{ that: 'children.all(child, child.status == "done")' }] }
      - { to: plan }
  summarise:
    do: End your turn with a summary of the migration.
    next:
      - on: stop
        to: done
        require:
          - changes: { only: "src/**", protect: src/log.js }
          - command: node check.mjs
  done: { end: done }

output:
  summary: data.stop.text
