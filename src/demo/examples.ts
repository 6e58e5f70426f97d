import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shipped } from "../protocol/shipped.js";

/** The example procedures that ship with Pawl. */

export const EXAMPLES = shipped("examples");

export function listExamples(): Array<{ name: string; description: string }> {
  return readdirSync(EXAMPLES).flatMap((name) => {
    const file = join(EXAMPLES, name, "procedure.yaml");
    return existsSync(file)
      ? { name, description: /^description: (.*)$/m.exec(readFileSync(file, "utf8"))?.[1] ?? "" }
      : [];
  });
}
