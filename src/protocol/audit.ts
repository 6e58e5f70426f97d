/** What `pawl log --verify` finds. */
export interface Verification {
  run: string;
  ok: boolean;
  /** How many events were found intact. */
  events: number;
  /** The hash of the last of them, and its `seq`. Kept elsewhere, the hash vouches for everything up to there. */
  head: string;
  seq: number;
  /** The hashes of the pinned procedure, with its includes and parameters, and of the pinned items. */
  pinned: { definition: string; items: string } | null;
  problem: Tampering | null;
}

export interface Tampering {
  kind: "altered" | "missing" | "reordered" | "added" | "truncated" | "procedure" | "items" | "result" | "rewritten";
  /** The first event that can't be trusted, as `pawl log --json` numbers it. */
  seq: number | null;
  item: string | null;
  message: string;
}
