/** The first signal asks for an orderly stop, and a second leaves at once. Leases then lapse, so that loses nothing either. */
export function stopOnSignals(): { signal: AbortSignal; interrupt(): void } {
  const stop = new AbortController();
  const interrupt = (): void => (stop.signal.aborted ? process.exit(3) : stop.abort());
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, interrupt);
  return { signal: stop.signal, interrupt };
}
