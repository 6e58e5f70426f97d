import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { placeOf } from "../protocol/worktree-id.js";
import type { Folder } from "./snapshots.js";

const PARTS = ["trees", "indexes", "notes", "merged", "kept", "slots"] as const;

/** What is noted beside a worktree. */
export interface Note {
  /** The item that it is for. */
  key: string;
  /** The paths in it that are shared with the workspace. */
  links: string[];
  /** Where the workspace was when those were linked. */
  workspace?: string;
  /** The snapshot that its change is measured from. It is set once the worktree is whole. */
  base?: string;
  /** The ignored paths that a worker had in its copy, and did not send. */
  unsent?: string[];
  /** With `commit`: its branch, and the commit of `base` that the agent's git stands on. */
  head?: { branch: string; commit: string };
  /** The ignored paths that its checks and hooks have made. */
  byproducts?: string[];
}

/** Where things are in a run's folder, `work/RUN` in the state folder. */
export class Layout {
  readonly intent: string;
  readonly landed: string;
  readonly copies: string;

  constructor(
    readonly root: string,
    readonly workspace: string,
  ) {
    this.intent = join(root, "merging.json");
    this.landed = join(root, "landed.jsonl");
    this.copies = join(root, "kept.jsonl");
  }

  /** The same for another run. */
  of(root: string): Layout {
    return new Layout(root, this.workspace);
  }

  make(): void {
    for (const name of PARTS) mkdirSync(join(this.root, name), { recursive: true, mode: 0o700 });
  }

  path(kind: (typeof PARTS)[number], id: string): string {
    return join(this.root, kind, id);
  }

  folder(id: string | null): Folder {
    return {
      path: id === null ? this.workspace : this.path("trees", placeOf(id)),
      index: this.path("indexes", placeOf(id ?? "workspace")),
    };
  }

  /** The file of the marks that were made for an item. */
  trail(key: string): string {
    return join(this.root, "trails", digest(key));
  }

  worktrees(): string[] {
    return existsSync(join(this.root, "notes")) ? readdirSync(join(this.root, "notes")) : [];
  }

  note(id: string): Note {
    return JSON.parse(readFileSync(this.path("notes", id), "utf8") || '{"key": "", "links": []}');
  }

  setNote(id: string, note: Note): void {
    writeFileSync(this.path("notes", id), JSON.stringify(note));
  }

  /** What a whole write left under its id, if there was one. */
  receipt(id: string): string | undefined {
    return existsSync(this.path("merged", id)) ? readFileSync(this.path("merged", id), "utf8") : undefined;
  }
}

/** A name for a file. It is hexadecimal, because some file systems ignore case. */
export function digest(text: string): string {
  return hash("sha256", text).slice(0, 16);
}
