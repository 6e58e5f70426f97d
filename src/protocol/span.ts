const SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** The seconds in a span such as "90s", "10m" or "2d". A bare number is seconds. NaN if it is no span. */
export function secondsIn(span: string | number): number {
  const [, amount, unit = "s"] = /^(\d+(?:\.\d+)?) ?(ms|[smhdw])?$/.exec(String(span)) ?? [];
  return Number(amount) * (SECONDS[unit] ?? 1);
}
