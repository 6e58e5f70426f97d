import type { Answer, Job } from "../engine/jobs.js";
import { matchesGlobs, normalizePath } from "../procedure/paths.js";
import { toolPattern } from "../procedure/tools.js";
import { asText } from "../protocol/json.js";
import type { Given } from "./syntax.js";

/** A scenario's claim that doesn't hold. */
export class Mismatch extends Error {}

/** Answers for what Pawl does itself, from a scenario's `given`. The latest entry that fits holds. */
export class GivenWorld {
  private readonly given: Given[] = [];
  /** How often each file has changed. */
  private readonly versions = new Map<string, number>();
  private readonly added = new Set<string>();
  private readonly putBack = new Set<string>();

  add(entries: readonly Given[] = []): void {
    this.given.push(...entries);
    for (const path of entries.flatMap(({ changed = [] }) => changed)) this.touch(path);
    for (const path of entries.flatMap(({ added = [] }) => added)) {
      this.added.add(path);
      this.touch(path);
    }
  }

  touch(path: string): void {
    this.putBack.delete(path);
    this.versions.set(path, (this.versions.get(path) ?? 0) + 1);
  }

  readonly answer = (job: Job): Answer | undefined => {
    switch (job.kind) {
      case "command": {
        const words = [job.run].flat().join(" ");
        const { exit = 0, stdout = "" } = this.find(
          ({ command }) => command !== undefined && words.includes(command),
          `runs \`${words}\``,
          `command: ${JSON.stringify(words)}, exit: 0`,
        );
        return { value: { exit, stdout: asText(stdout), stderr: "" } };
      }
      case "call": {
        const { result = null, error } = this.find(
          ({ call }) => call !== undefined && toolPattern(call).matches(job.tool),
          `calls ${job.tool}`,
          `call: ${job.tool}, result: …`,
        );
        return { value: { result, error } };
      }
      case "judge":
        return {
          value: {
            met: Boolean(this.find(({ judge }) => judge !== undefined, "asks a judge", "judge: true").judge),
            reason: "the scenario says so",
          },
        };
      case "choose":
        return { value: { index: 0, reason: "it is the first" } };
      case "hash": {
        const changed = [...this.versions].filter(([path]) =>
          matchesGlobs(normalizePath(path, job.cwd), job.globs, job.cwd),
        );
        return { value: Object.fromEntries(changed.map(([path, version]) => [path, String(version)])) };
      }
      case "look": {
        const changes = [...this.versions.keys()].filter((path) => !this.putBack.has(path));
        const tree = JSON.stringify(changes.map((path) => [path, this.versions.get(path)]));
        const lines = job.lines ? { added: [], removed: [] } : {};
        const listed = changes.map((path) => ({
          path,
          kind: this.added.has(path) ? ("added" as const) : ("changed" as const),
          ...lines,
        }));
        return { value: { tree: changes.length > 0 ? tree : job.base, changes: listed } };
      }
      case "put_back":
        for (const path of job.paths) this.putBack.add(path);
        return { value: null };
      default:
        return undefined;
    }
  };

  private find(fits: (entry: Given) => boolean, what: string, example: string): Given {
    const entry = this.given.findLast(fits);
    if (!entry) throw new Mismatch(`Pawl ${what} here, and nothing says what comes of it. Add given: [{ ${example} }]`);
    return entry;
  }
}
