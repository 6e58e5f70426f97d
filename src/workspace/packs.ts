import { git, gitBytes } from "./git.js";
import type { Snapshots } from "./snapshots.js";

/** Moving snapshots between two machines' repositories, as git's own packs in base64. */

const BYTES_MAX = 256 * 2 ** 20;
const HASH = /^[0-9a-f]{40,64}$/;

/** What a repository that has the trees `have` lacks of the trees `wanted`. */
export async function pack(snapshots: Snapshots, wanted: readonly string[], have: readonly string[]): Promise<string> {
  const lacking = wanted.filter((tree) => !have.includes(tree));
  if (lacking.length === 0) return "";
  const asked = have.filter((tree) => HASH.test(tree)).join("\n");
  // The other side's commit is found among the user's objects.
  const history = snapshots.objectsOf(snapshots.historyDir);
  const found = await git(["cat-file", "--batch-check=%(objectname)"], { ...history, input: asked });
  const common = found.split("\n").filter((line) => HASH.test(line));
  const input = `${[...lacking, ...common.map((tree) => `^${tree}`)].join("\n")}\n`;
  const options = { ...history, input, bytesMax: BYTES_MAX };
  const packed = await gitBytes(["pack-objects", "--revs", "--stdout", "--quiet", "--window=0"], options).catch(
    (error) => {
      if (error.code !== "output") throw error;
      throw new Error(
        `over ${BYTES_MAX / 2 ** 20} MB of files would have to be sent. Start workers in a clone at the coordinator's commit, and have git ignore what is generated`,
      );
    },
  );
  return packed.toString("base64");
}

export async function unpack(snapshots: Snapshots, packed: string): Promise<void> {
  if (packed !== "")
    await git(["unpack-objects", "-q"], { ...snapshots.objectsOf(), input: Buffer.from(packed, "base64") });
}
