import { existsSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { committing } from "../support/commits.js";
import { api, scene } from "../support/scene.js";
import { sized } from "../support/size.js";
import { commitAll, git, identify } from "../support/tree.js";

const ITEMS = 200;

/** Stands in for git. The call that `left` counts down to, or else the last, kills the daemon, and then runs or dies as `after` says. */
const shim = (real, folder, after) => `#!/bin/sh
if [ -e ${folder}/left ]; then
  # Some commands run at once, and each must be counted.
  until mkdir ${folder}/lock; do :; done
  read left < ${folder}/left && echo $((left - 1)) > ${folder}/left
  case "$*" in *update-ref*) [ -z "$left" ] || left=1;; esac
  if [ "$left" = 1 ]; then echo "$@" > ${folder}/at; kill -KILL $PPID; rm ${folder}/left; fi
  rm -r ${folder}/lock
  [ "$left" != 1 ] || ${after}
fi 2>/dev/null
exec ${real} "$@"
`;

const OUTLIVES = ["outlives it", "true"];

test.for(sized([OUTLIVES], [OUTLIVES, ["dies with it", "exit 1"]]))(
  "with the daemon killed at each git command of a rebase and a commit, which %s, each item lands once",
  async ([, after]) => {
    const keys = Array.from({ length: ITEMS }, (_, i) => `k${i}`);
    const box = await scene({
      procedure: committing([{ changes: { only: ["log.md", "{{item.id}}"] } }, { command: "test -f log.md" }], {
        items: { from: "keys.csv" },
      }),
      files: { "keys.csv": `id\n${keys.join("\n")}`, "log.md": "" },
    });
    commitAll(box);
    identify(box);
    const path = join(box.env.PATH, "git");
    const real = realpathSync(path);
    rmSync(path);
    writeFileSync(path, shim(real, box.root, after), { mode: 0o755 });
    const access = await box.json("start");
    let agents = 0;
    async function begin() {
      const agent = api(access, `agent${++agents}`);
      const { item, workspace } = await agent.send("brief");
      await box.spawn("sh", ["-c", `echo ${item} | tee ${item} >> log.md`], { cwd: workspace }).done;
      await agent.call("shell", { command: "edit" });
      return { ...agent, item };
    }
    /** An agent is handed the next item as it finishes one, and lets that go again. */
    const finish = async (agent) => [await agent.send("stop"), await agent.send("leave", { interrupted: true })];

    const [worked, killedAt] = [[], []];
    // The last command moves the branch.
    for (let step = 1; !killedAt.at(-1)?.includes("update-ref"); step += sized(4, 1)) {
      const [first, second] = [await begin(), await begin()];
      worked.push(first.item, second.item);
      await finish(first);
      writeFileSync(join(box.root, "left"), `${step}\n`);
      await finish(second).catch(() => {});
      await expect.poll(() => existsSync(join(box.root, "left")), { timeout: 30_000 }).toBe(false);
      killedAt.push(box.read("../at"));
      await box.pawl("daemon", "start");
      const { status } = (await box.json("results")).find(({ key }) => key === second.item);
      await (status === "done" ? second.send("leave") : finish(second));
    }
    expect(killedAt.length).toBeGreaterThan(4);
    expect(killedAt.join()).toMatch(
      sized(/update-ref/, /diff-files.*merge-file.*read-tree.*commit-tree.*unpack-objects.*update-ref/s),
    );
    const items = git(box, "log", "--reverse", "--format=%(trailers:key=Pawl-Item,valueonly,separator=)", "..work");
    expect(items.trim().split("\n")).toEqual(worked);
    expect(git(box, "show", "work:log.md").trim().split("\n")).toEqual(worked);
    const done = (await box.json("results")).filter(({ status }) => status === "done");
    expect(done.map(({ commit }) => commit).sort()).toEqual(git(box, "rev-list", "..work").trim().split("\n").sort());
    expect([
      git(box, "status", "--short"),
      git(box, "fsck", "--no-dangling"),
      (await box.json("log", "--verify")).ok,
    ]).toEqual(["", "", true]);
  },
  400_000,
);
