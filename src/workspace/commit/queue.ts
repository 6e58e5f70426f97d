import { withResolvers } from "../queue.js";

/**
 * The changes on their way to one branch. Each stands on the one ahead of it, so all can be checked at once. Nothing here is
 * stored: a change that has lost its place finds that its base is not the tip, and joins again.
 */

interface Place {
  id: string;
  base: string;
  tree: string;
  left: Promise<void>;
  leave(): void;
}

export class BranchQueue {
  private readonly places: Place[] = [];

  /** The tree that the next change goes on top of. If someone else has moved the tip, every place is void. */
  head(tip: string): string {
    if (this.places[0] && this.places[0].base !== tip) this.dropFrom(0);
    return this.places.at(-1)?.tree ?? tip;
  }

  join(id: string, base: string, tree: string): void {
    const { promise: left, resolve: leave } = withResolvers();
    this.places.push({ id, base, tree, left, leave });
  }

  /** Resolves once those ahead of a change have landed or left. With no `id`, once all who are here now have. */
  ahead(id?: string): Promise<unknown> {
    const count = id === undefined ? this.places.length : Math.max(0, this.indexOf(id));
    return Promise.all(this.places.slice(0, count).map(({ left }) => left));
  }

  /** Resolves once a change has no place. */
  dropped(id: string): Promise<void> | undefined {
    return this.places[this.indexOf(id)]?.left;
  }

  landed(id: string): void {
    if (this.indexOf(id) === 0) this.places.shift()?.leave();
  }

  /** Those behind it were built on it, and lose their places too. */
  leave(id: string): void {
    if (this.indexOf(id) >= 0) this.dropFrom(this.indexOf(id));
  }

  private indexOf(id: string): number {
    return this.places.findIndex((place) => place.id === id);
  }

  private dropFrom(index: number): void {
    for (const { leave } of this.places.splice(index)) leave();
  }
}
