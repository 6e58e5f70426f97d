import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";
import type { Sessions } from "../runtime/sessions.js";
import type { Tracer } from "./tracer.js";

const SHUTDOWN_MS = 3000;

/** Sends spans for the runs whose environment configures an exporter. For the others it loads nothing. */
export class Telemetry {
  /** By the variables that configure each. */
  private readonly tracers = new Map<string, Promise<Tracer | undefined>>();
  /** Items are read and traced one at a time. */
  private tracing: Promise<unknown> = Promise.resolve();

  constructor(private readonly sessions: Sessions) {}

  /** The item `key` ended at the event `seq`. */
  ended(run: number, key: string, seq: number): void {
    const session = this.sessions.all().find(({ record }) => record.number === run);
    const settings = session && settingsOf(session.environment.env);
    if (!session || !settings) return;
    const complain = (error: unknown): undefined =>
      void console.error(session.repository.secrets.hide(`OpenTelemetry: ${messageOf(error)}`));
    const tracer =
      this.tracers.get(settings) ??
      import("./tracer.js")
        .then(({ Tracer }) => new Tracer(Object.fromEntries(JSON.parse(settings)), complain))
        .catch(complain);
    this.tracers.set(settings, tracer);
    const item = { run: session.record.id, procedure: session.procedure.name, key };
    this.tracing = this.tracing
      .then(async () => (await tracer)?.trace(item, await this.sessions.store.readLog({ run, key, upTo: seq })))
      .catch(complain);
  }

  /** Sends what is left, but doesn't wait long for a collector that is down. */
  async close(): Promise<void> {
    const sent = this.tracing.then(() =>
      Promise.allSettled([...this.tracers.values()].map(async (tracer) => (await tracer)?.close())),
    );
    await Promise.race([sent, sleep(SHUTDOWN_MS, undefined, { ref: false })]);
  }
}

/** The variables that configure an exporter, as JSON. Undefined if they ask for none. */
function settingsOf(env: Env): string | undefined {
  const exporters = (env.OTEL_TRACES_EXPORTER ?? "").split(",").flatMap((name) => name.trim() || []);
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const wanted = exporters.length > 0 ? exporters.includes("otlp") : endpoint;
  if (!wanted || env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return undefined;
  const variables = Object.entries(env).filter(([name]) => name.startsWith("OTEL_"));
  return JSON.stringify(variables.sort());
}
