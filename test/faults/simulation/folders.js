import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { seeded } from "../../../dist/eval/random.js";
import { openDesk, put } from "../../support/desk.js";
import { hold } from "./oracle.js";

/**
 * The tenth promise, on a real folder with real git. One run merges isolated items, another tries changes in the folder
 * itself and rolls them back, and a user edits between their steps. Every edit adds or replaces a word of its own.
 */

const FILES = ["a.txt", "b.txt", "deep/c.txt"];
const IGNORED = "out/report.txt";
/** Far enough apart to merge cleanly. */
const SLOTS = [0, 4, 8];
const STEPS = 14;

const MERGING = {
  workspace: "isolated",
  retries: 0,
  states: {
    // Each item may take one of the two claims, so any two that pass alone can fail together.
    work: {
      allow: ["*"],
      next: [{ on: "stop", to: "done", require: [{ command: "test ! -e claim-0 -o ! -e claim-1" }] }],
    },
    done: { end: "done" },
  },
};
const TRYING = {
  retries: 0,
  states: {
    change: { allow: ["*"], next: [{ on: "bad", to: "discard" }] },
    discard: { enter: [{ rollback: "change" }], next: [{ to: "done" }] },
    done: { end: "done" },
  },
};

/** Faults to put back into Pawl, each of which this world must find. */
export const FOLDER_PLANTS = {
  "merged files are not checked again": {
    opened({ worktrees }) {
      const merge = worktrees.merge.bind(worktrees);
      worktrees.merge = (into, change, options) => merge(into, change, { ...options, checked: undefined });
    },
  },
  "a discarded worktree is not kept": {
    opened({ worktrees }) {
      worktrees.copies.salvage = async () => undefined;
    },
  },
  "a rollback takes back everyone's changes": {
    opened({ worktrees }) {
      worktrees.trails.read = () => [];
    },
  },
};

/** Plays the schedules `from` to `from + count - 1`, up to the first that breaks a promise. */
export async function simulateFolders({ from = 1, count, plant = {}, tally = {} }) {
  for (let seed = from; seed < from + count; seed++) {
    try {
      await play(seed, plant, tally);
    } catch (error) {
      return { tally, broken: { seed, error } };
    }
    tally["schedules on a real folder"] = (tally["schedules on a real folder"] ?? 0) + 1;
  }
  return { tally };
}

async function play(seed, plant, tally) {
  const blank = Array.from({ length: 9 }, (_, line) => `line ${line}\n`).join("");
  const files = { ".gitignore": "out/\n", ...Object.fromEntries(FILES.map((name) => [name, blank])) };
  const desk = openDesk(files, { opened: plant.opened });
  try {
    await new Folders(desk, seed, tally).play();
  } finally {
    await desk.close();
  }
}

class Folders {
  /** The words that their writer has not overwritten, and whose each is. */
  words = new Map();
  count = 0;

  constructor(desk, seed, tally) {
    const random = seeded(seed);
    Object.assign(this, { desk, tally, pick: (list) => list[Math.floor(random() * list.length)] });
  }

  async play() {
    const { desk, pick } = this;
    const keys = ["A", "B", "C"];
    this.merging = await desk.open(MERGING, keys);
    this.trying = await desk.open(TRYING, ["T"]);
    this.agents = new Map();
    for (const [i, key] of keys.entries()) {
      this.agents.set(key, await this.merging.agent());
      await this.agents.get(key).edit({ [`claim-${i % 2}`]: "taken" });
    }
    this.trier = await this.trying.agent();
    const moves = ["attemptEdits", "attemptEdits", "trierEdits", "userEdits", "userEdits", "finish", "crash"];
    for (let step = 0; step < STEPS; step++) await this[pick(moves)]();
    for (const key of [...this.agents.keys()]) await this.finish(key);
    await this.rollBack();
    for (const key of keys) if (this.merging.item(key).status === "active") await this.merging.act(key, "skip");
    await this.account();
  }

  /** A file's next text. What the writer itself replaces is not Pawl's doing. */
  edit(folder, writer) {
    const word = `word-${++this.count}-`;
    const path = this.pick([...FILES, IGNORED, `new-${this.count}`]);
    const lines = existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8").split("\n") : [];
    const slot = FILES.includes(path) ? this.pick(SLOTS) : 0;
    this.words.delete(lines[slot]);
    this.words.set(word, writer);
    lines[slot] = word;
    return { [path]: lines.join("\n") };
  }

  async attemptEdits() {
    const [key, agent] = this.pick([...this.agents]) ?? [];
    if (agent) await agent.edit(this.edit(agent.folder, key));
  }

  async trierEdits() {
    await this.trier.edit(this.edit(this.desk.work, "T"));
  }

  /** The user edits while the item in the shared folder waits for them. */
  async userEdits() {
    await this.whileTrierWaits(async () => this.userWrites());
  }

  userWrites() {
    put(this.desk.work, this.edit(this.desk.work, "user"));
    this.struck("the user edits a file");
  }

  async whileTrierWaits(action) {
    await this.trier.ask();
    await action();
    await this.trying.act("T", "answer", { text: "Yes." });
    this.trier = await this.trying.agent();
  }

  /** The daemon dies at the last file of a merge, if the item gets as far as that, and the user edits before it is back. */
  async crash() {
    const agent = this.pick([...this.agents.values()]);
    if (!agent) return;
    const last = `zz-${++this.count}`;
    await agent.edit({ [last]: "last" });
    await this.whileTrierWaits(async () => {
      this.merging.failBefore(last, true);
      await agent.stop().catch((error) => {
        if (!/the daemon has died/.test(error.message)) throw error;
        this.struck("a merge is cut off");
      });
      this.userWrites();
      await this.desk.restart();
      await this.merging.resume();
      const keys = [...this.agents.keys()];
      this.agents.clear();
      for (let next = await this.merging.agent(); next.brief.item; next = await this.merging.agent())
        this.agents.set(next.brief.item, next);
      for (const each of keys) this.judge(each);
    });
  }

  async finish(key = this.pick([...this.agents.keys()])) {
    const agent = this.agents.get(key);
    if (!agent) return;
    await agent.stop();
    this.judge(key);
  }

  judge(key) {
    const { desk } = this;
    const {
      status,
      files: { setback },
    } = this.merging.item(key);
    if (status !== "active") this.agents.delete(key);
    if (setback) this.struck("an item is sent back from its merge");
    hold(
      10,
      status !== "done" || !desk.read("claim-0") || !desk.read("claim-1"),
      `${key} is done, and its check fails on the merged files`,
    );
  }

  async rollBack() {
    const before = wordsIn(this.desk.work);
    await this.trier.advance("bad");
    const { status } = this.trying.item("T");
    const after = wordsIn(this.desk.work);
    this.struck(status === "done" ? "a rollback is made" : "a rollback is refused");
    for (const word of before) {
      const mayGo = status === "done" && (this.words.get(word) ?? "T") === "T";
      hold(10, after.has(word) || mayGo, `a rollback took out ${word}, which ${this.words.get(word)} wrote`);
    }
    const stayed = [...after].filter((word) => this.words.get(word) === "T" && this.desk.read(IGNORED) !== word);
    hold(10, status !== "done" || stayed.length === 0, `a rollback left the item's own ${stayed}`);
  }

  async account() {
    const { desk } = this;
    for (const run of [this.merging, this.trying]) {
      await run.session().files.sweep();
      for (const { key, copy } of await run.call("kept"))
        await run.call("restore", { key, copy, to: join(desk.root, "got", copy) });
    }
    const found = new Set([...wordsIn(desk.work), ...wordsIn(join(desk.root, "got"))]);
    for (const [word, writer] of this.words) hold(10, found.has(word), `${word}, which ${writer} wrote, is lost`);
  }

  struck(what) {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }
}

function wordsIn(folder) {
  if (!existsSync(folder)) return new Set();
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !relative(folder, path).startsWith(".git"));
  return new Set(files.flatMap((path) => readFileSync(path, "utf8").match(/word-\d+-/g) ?? []));
}
