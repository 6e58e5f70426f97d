import { setFlagsFromString } from "node:v8";

/** For a process that stays up. Left alone, V8 lets a busy heap grow to several times what is live. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=25");
}
