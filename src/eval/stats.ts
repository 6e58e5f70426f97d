/** 95% intervals for outcomes of 0 or 1, given as a row for each seed and a column for each item. */

export interface Estimate {
  value: number;
  low: number;
  high: number;
}

export type Grid = ReadonlyArray<readonly number[]>;

const Z = 1.959964;
/** Student's t at 97.5%, for 1 to 4 degrees of freedom. */
const T = [12.706, 4.303, 3.182, 2.776];

/** Wilson's interval for a share of `n` independent outcomes. */
export function share(value: number, n: number): Estimate {
  const centre = (value + Z ** 2 / (2 * n)) / (1 + Z ** 2 / n);
  const half = (Z * Math.sqrt((value * (1 - value)) / n + Z ** 2 / (4 * n * n))) / (1 + Z ** 2 / n);
  return { value, low: Math.max(0, centre - half), high: Math.min(1, centre + half) };
}

/** An item counts once however many seeds it has, since its seeds are not independent. */
export function rate(grid: Grid): Estimate {
  const items = columnMeans(grid);
  return widened(share(mean(items), items.length), grid, 0);
}

/**
 * For `a` less `b`, paired by seed and item. This is Agresti and Min's interval: half an item is added to each of the
 * four kinds of pair, so that a small batch in which all agree still has some doubt.
 */
export function difference(a: Grid, b: Grid): Estimate {
  const grid = a.map((row, seed) => row.map((value, item) => value - (b[seed]?.[item] ?? 0)));
  const items = columnMeans(grid);
  const n = items.length + 2;
  const centre = sum(items) / n;
  const half = Z * Math.sqrt(((sum(items.map((value) => value ** 2)) + 1) / n - centre ** 2) / n);
  return widened({ value: mean(items), low: centre - half, high: centre + half }, grid, -1);
}

/** For each k, the unbiased estimate that k seeds all give 1: C(c, k) / C(n, k) for an item with c of n, over the items. */
export function passK(grid: Grid): number[] {
  const seeds = grid.length;
  const counts = columnMeans(grid).map((share) => Math.round(share * seeds));
  let chances = counts.map(() => 1);
  return grid.map((_, drawn) => {
    chances = chances.map((chance, item) => (chance * Math.max(0, (counts[item] ?? 0) - drawn)) / (seeds - drawn));
    return mean(chances);
  });
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** Items in one context fail together, which shows only between seeds. So the interval also covers theirs. */
function widened({ value, low, high }: Estimate, grid: Grid, least: number): Estimate {
  const freedom = grid.length - 1;
  const t = T[freedom - 1] ?? Z + 2.372 / freedom + 2.823 / freedom ** 2 + 2.556 / freedom ** 3;
  const variance = sum(grid.map((row) => (mean(row) - value) ** 2)) / freedom;
  const half = freedom > 0 ? t * Math.sqrt(variance / grid.length) : 0;
  return { value, low: Math.max(least, Math.min(low, value - half)), high: Math.min(1, Math.max(high, value + half)) };
}

function columnMeans(grid: Grid): number[] {
  return (grid[0] ?? []).map((_, item) => mean(grid.map((row) => row[item] ?? 0)));
}
