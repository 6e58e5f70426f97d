import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { History } from "../hosts/history.js";
import { readText } from "../load/prepare.js";
import { InputError } from "../protocol/errors.js";
import { loadHistories, tracesIn } from "./formats.js";
import { withSubagents } from "./subagents.js";
import type { Trace } from "./trace.js";

/** The conversations in these files and folders, each with its subagents. */
export async function readTraces(paths: readonly string[], warn: (text: string) => void): Promise<Trace[]> {
  const histories = await loadHistories();
  const seen = new Set<string>();
  /** One bad file among many is reported as that, and the rest are still read. */
  const readFound = (file: string): Trace[] => {
    if (seen.size === seen.add(resolve(file)).size) return [];
    try {
      const text = readText(file, file);
      return text.trim() ? tracesIn(file, text, histories, warn) : [];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return [{ name: file, moves: [], unread: [`the whole file: ${error.message}`] }];
    }
  };
  const given = paths.flatMap((path) => {
    if (!isFolder(path)) {
      seen.add(resolve(path));
      return tracesIn(path, readText(path, path), histories, warn);
    }
    const files = filesIn(path, histories);
    if (files.length === 0) throw new InputError(`${path} has no .json or .jsonl file`);
    return files.flatMap(readFound);
  });
  const beside = given.flatMap(({ subagentFolder: folder }) =>
    folder !== undefined && isFolder(folder) ? filesIn(folder, histories).flatMap(readFound) : [],
  );
  return withSubagents([...given, ...beside]);
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The JSON files in a folder and below it. Links to folders are not followed. */
function filesIn(folder: string, histories: readonly History[]): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(\.git|node_modules)$/.test(entry.name) ? [] : filesIn(path, histories);
    const isSidecar = histories.some(({ sidecars }) => sidecars?.test(path.replaceAll("\\", "/")));
    return /\.(jsonl?|ndjson)$/i.test(entry.name) && !isSidecar ? path : [];
  });
}
