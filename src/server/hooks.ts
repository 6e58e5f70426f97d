import { onHook as claude } from "../hosts/claude/hooks.js";
import { type JsonObject, own } from "../protocol/json.js";
import type { Session } from "../runtime/session.js";
import { HttpError } from "./http.js";
import type { CallRelay } from "./relay.js";

const ADAPTERS = { claude };

/** Gives a hook's input to its host's adapter. */
export function onHook(host: string, payload: unknown, session: Session, relay: CallRelay): Promise<JsonObject> {
  const adapter = own(ADAPTERS, host);
  if (!adapter) throw new HttpError(404, `there are no hooks for "${host}"`);
  return adapter(payload, { gate: session.run.handle, relay });
}
