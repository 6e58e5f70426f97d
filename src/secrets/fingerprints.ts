import { createHmac, randomBytes } from "node:crypto";

/**
 * Recognises a run's secrets in a text without holding them, for a daemon that has restarted in another environment.
 * A rolling hash picks out the few places worth testing, and a salted one tests them.
 */

/** This is a stored format. */
export interface StoredPrints {
  salt: string;
  prints: Print[];
}

interface Print {
  mask: string;
  length: number;
  rolling: number;
  hash: string;
}

const BASE = 0x01000193;
/** Few bits of the rolling hash are kept, since it has no salt. */
const DROPPED_BITS = 14;

export class Prints {
  /** Those whose secrets have not been seen since the daemon started. */
  private missing: Print[];

  constructor(readonly stored: StoredPrints = { salt: randomBytes(16).toString("hex"), prints: [] }) {
    this.missing = [...stored.prints];
  }

  get incomplete(): boolean {
    return this.missing.length > 0;
  }

  has(mask: string): boolean {
    return this.stored.prints.some((print) => print.mask === mask);
  }

  /** The mask that this value had before the restart, if it had one. It is then no longer looked for. */
  claim(value: string): string | undefined {
    const hash = this.hash(value);
    const found = this.missing.find((print) => print.hash === hash);
    this.missing = this.missing.filter((print) => print !== found);
    return found?.mask;
  }

  add(mask: string, value: string): void {
    const rolling = shortened(roll(value, value.length));
    this.stored.prints.push({ mask, length: value.length, rolling, hash: this.hash(value) });
  }

  /** The missing secrets that a text holds. */
  foundIn(text: string): string[] {
    return this.missing.flatMap(({ length, rolling, hash }) => {
      if (text.length < length) return [];
      let leaving = 1;
      for (let i = 0; i < length; i++) leaving = Math.imul(leaving, BASE);
      for (let end = length, sum = roll(text, length); end <= text.length; end++) {
        if (shortened(sum) === rolling && this.hash(text.slice(end - length, end)) === hash)
          return text.slice(end - length, end);
        sum = (Math.imul(sum, BASE) + text.charCodeAt(end) - Math.imul(leaving, text.charCodeAt(end - length))) | 0;
      }
      return [];
    });
  }

  private hash(value: string): string {
    return createHmac("sha256", this.stored.salt).update(value).digest("base64url");
  }
}

function roll(text: string, length: number): number {
  let sum = 0;
  for (let i = 0; i < length; i++) sum = (Math.imul(sum, BASE) + text.charCodeAt(i)) | 0;
  return sum;
}

function shortened(sum: number): number {
  return Math.imul(sum, BASE) >>> DROPPED_BITS;
}
