import { createCipheriv, createHash } from "node:crypto";

/** Numbers in [0, 1) that depend on the seed alone: AES in counter mode, which is the same on every platform. */
export function seeded(seed: number): () => number {
  const cipher = createCipheriv("aes-256-ctr", createHash("sha256").update(String(seed)).digest(), Buffer.alloc(16));
  let block = Buffer.alloc(0);
  let at = 0;
  return () => {
    if (at === block.length) [block, at] = [cipher.update(Buffer.alloc(4096)), 0];
    at += 4;
    return block.readUInt32LE(at - 4) / 2 ** 32;
  };
}

export function shuffled<T>(values: readonly T[], seed: number): T[] {
  const random = seeded(seed);
  return values
    .map((value) => ({ value, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ value }) => value);
}
