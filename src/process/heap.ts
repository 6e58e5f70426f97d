import { setFlagsFromString } from "node:v8";

/** For a service, which is given a fixed size. Left alone, V8 lets a busy heap grow to several times what is live. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=25");
}
