import { expect, test } from "vitest";
import { committing, repository, work } from "../support/commits.js";

const WARNED = /fails before any work/;

test("the trial takes a file that is deleted from the index and still on the disk", async () => {
  const repo = repository();
  repo.sh("git rm -q --cached src/a");
  expect((await repo.open(committing([{ command: "false" }]))).warnings.at(-1)).toMatch(WARNED);
});
