/** Temporal wraps a failure once for each layer that it passes, and only the innermost says what happened. */
export function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? rootCause(error.cause) : error.message;
}
