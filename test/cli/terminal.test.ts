import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { guarded } from "../support/rig.js";
import { PAWL } from "../support/sandbox.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";

/** util-linux's `script` gives the command a real terminal. */
const SCRIPT = "/usr/bin/script";

test.runIf(process.platform === "linux" && existsSync(SCRIPT))(
  "in a terminal, run shows a bar and puts approvals to the user while the batch goes on",
  async () => {
    const script = ({ latest, first }) => {
      const [, id] = /Item (\w), state "work"/.exec(latest) ?? [];
      if (!first) return { text: "Done." };
      return { calls: [["decide", { id, verdict: latest.includes("rejected") || id === "C" ? "small" : "large" }]] };
    };
    const tools = { decide: { require: [{ approval: "Pay {{item.value}}?", if: 'args.verdict == "large"' }] } };
    const procedure = guarded(
      [],
      { servers: TOOLS, tools, items: { from: "keys" } },
      { next: [{ to: "done", require: [{ called: ["decide"] }] }] },
    );
    const box = await scene({ procedure, files: { keys: "A\nB\nC" }, script });
    const { child, done, seen } = box.spawn(
      SCRIPT,
      ["-qec", `node '${PAWL}' run --agent openai/scripted`, "/dev/null"],
      { stdio: "pipe" },
    );

    await expect.poll(() => seen.out, EVENTUALLY).toMatch(/Pay A\?.*"verdict":"large".*Approve\?/s);
    await expect.poll(box.served, EVENTUALLY).toMatchObject([{ args: { id: "C" } }]);
    child.stdin.write("y\n");
    await expect.poll(() => seen.out, EVENTUALLY).toMatch(/Pay B\?.*Approve\?/s);
    child.stdin.write("n too much\n");
    expect(await done).toMatchObject({ code: 0, out: expect.stringMatching(/░ 0 of 3 done.*tokens.*3 of 3 done/s) });
    expect(box.served().map(({ args }) => `${args.id} ${args.verdict}`)).toEqual(["C small", "A large", "B small"]);
  },
);
