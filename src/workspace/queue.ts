import { isInside, normalizePath } from "../procedure/paths.js";

/** Whether one of two folders is the other, or lies in it. */
export function overlap(a: string, b: string): boolean {
  const [first, second] = [normalizePath(a), normalizePath(b)];
  return isInside(first, second) || isInside(second, first);
}

/** Gives folders out in the order in which they were asked for, over all runs. Folders that overlap wait for each other. */
export class FolderQueue {
  private readonly places = new Set<{ folder: string; left: Promise<void> }>();

  /** `turn` resolves when everyone ahead has left. A place can be left before its turn has come. */
  join(folder: string): { turn: Promise<unknown>; leave(): void } {
    const ahead = [...this.places].filter((place) => overlap(place.folder, folder)).map(({ left }) => left);
    const { promise: left, resolve } = withResolvers();
    const place = { folder, left };
    this.places.add(place);
    const leave = (): void => {
      this.places.delete(place);
      resolve();
    };
    return { turn: Promise.all(ahead), leave };
  }

  /** Does `work` when its turn has come, and then leaves. */
  run<T>(folder: string, work: () => Promise<T>): Promise<T> {
    const { turn, leave } = this.join(folder);
    return turn.then(work).finally(leave);
  }
}

/** As `Promise.withResolvers`, which Node 20 lacks. */
export function withResolvers(): { promise: Promise<void>; resolve(): void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
