import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { post } from "../dist/client/post.js";
import { scriptedModel } from "../test/support/model.js";
import { agentFlags, CLAUDE, sandbox } from "../test/support/sandbox.js";
import { median, row, timed } from "./speed/support.js";

/** [ITEMS=N] npm run bench:commit [-- loop|large]. `pawl run --commit` against the shell loop that it replaces, and against git itself. */

const LOOP_ITEMS = Number(process.env.ITEMS ?? 48);
const [LARGE_FILES, LARGE_ITEMS] = [50_000, 16];
const CHECK = "sleep 2";
const LOOP = `for f in $(cat files.txt); do
  "$0" -p "Migrate $f now" --allowedTools Bash --permission-mode dontAsk </dev/null
  ${CHECK} && git commit -qam "$f" || git reset --hard
done`;

function repository(paths, items) {
  const box = sandbox({
    ...Object.fromEntries(paths.map((path) => [path, `// ${path}\n`])),
    "files.txt": items.join("\n"),
  });
  writeFileSync(join(box.env.HOME, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n");
  const git = (...args) => execFileSync("git", args, { cwd: box.work, env: box.env, encoding: "utf8" });
  for (const args of ["init -qb main", "add -A", "commit -qm Start", "gc -q"]) git(...args.split(" "));
  return Object.assign(box, { git });
}

/** Each request takes a second. The model reads the file, edits it and stops. */
async function slowModel({ all, body }) {
  await sleep(1000);
  // The host also shows the latest commits, whose messages name other files.
  const [, path] = /(src\/\d+\.js) now/.exec(all);
  const turn = body.messages.filter(({ role }) => role === "assistant").length;
  const command = [`cat ${path}`, `echo migrated >> ${path}`][turn];
  return command ? { calls: [["Bash", { command }]] } : { text: "Done." };
}

async function pass(start, branch) {
  const paths = Array.from({ length: LOOP_ITEMS }, (_, i) => `src/${i}.js`);
  const [box, model] = [repository(paths, paths), await scriptedModel(slowModel)];
  box.useModel(model);
  try {
    const times = [];
    const { err } = await timed(times, () => start(box));
    if (Number(box.git("rev-list", "--count", branch)) !== LOOP_ITEMS + 1)
      throw new Error(`commits are missing: ${err}`);
    return times[0];
  } finally {
    model.close();
    await box.close();
  }
}

async function loop() {
  const flags = [
    "--items",
    "files.txt",
    "--do",
    "Migrate {{item.value}} now",
    "--message",
    "{{item.value}}",
    "--until",
    CHECK,
    "--protect",
    "test/**",
  ];
  const pawl = (jobs) =>
    pass((box) => box.pawl("run", ...flags, "--branch", "work", "--jobs", jobs, ...agentFlags("claude")), "work");
  // Both mostly sleep, so they run side by side and meet the same load.
  const [one, shell] = await Promise.all([
    pawl("1"),
    pass((box) => box.spawn("bash", ["--norc", "-c", LOOP, CLAUDE]).done, "main"),
  ]);
  return [
    row(`one job / the shell loop, ${LOOP_ITEMS} items`, one, shell, { most: 1.1 }),
    row("the shell loop / eight jobs", shell, await pawl("8"), { least: 4 }),
  ];
}

/** All that Pawl does for an item whose agent and check take no time, from its claim until its worktree is free again. */
async function large() {
  const paths = Array.from({ length: LARGE_FILES }, (_, i) => `src/${i % 50}/${i % 2500}/${i}.js`);
  const items = paths.slice(0, LARGE_ITEMS);
  const box = repository(paths, items);
  try {
    const flags = ["--items", "files.txt", "--do", "Migrate", "--until", "true", "--protect", "test/**", "--commit"];
    const { url, token } = await box.json("start", ...flags);
    const send = (route, body) => post(`${url}/${route}`, token, { agent: "a", ...body });
    const times = { pawl: [], git: [] };
    let { item, workspace } = await send("brief");
    // The stop that commits one item also frees its worktree, and opens the next item's.
    for (const path of items.slice(0, -1)) {
      await timed(times.pawl, async () => {
        await send("before", { id: item, tool: "edit", args: { path: item } });
        appendFileSync(join(workspace, item), "migrated\n");
        await send("after", { id: item, result: "ok" });
        ({ item, workspace } = await send("stop"));
      });
      appendFileSync(box.path(path), "migrated\n");
      await timed(times.git, () => [box.git("status"), box.git("commit", "-qam", path)]);
    }
    if ((await box.json("status")).counts.done !== LARGE_ITEMS - 1) throw new Error("items are not done");
    const [pawl, git] = Object.values(times).map((list) => median(list.slice(1)));
    return [row(`Pawl's time for an item / git status and git commit, ${LARGE_FILES} files`, pawl, git, { most: 2 })];
  } finally {
    await box.close();
  }
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}. The model is scripted.`);
for (const [name, part] of Object.entries({ loop, large }))
  if (process.argv.length === 2 || process.argv.includes(name)) console.table(await part());
