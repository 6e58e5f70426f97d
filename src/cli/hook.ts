import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { BINDING_VARIABLE, bindingPath, readBinding } from "../hosts/binding.js";
import { guardsFolder } from "../hosts/guards.js";
import { HOSTS, hostNamed } from "../hosts/registry.js";
import { messageOf } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { type JsonObject, objectOf, parseJson } from "../protocol/json.js";

/** A host's hook: `node hook.js HOST EVENT STATE_FOLDER`. Where bash can, hosts/hook.sh does the same sooner. */

const [name = "", event = "", home = ""] = process.argv.slice(2);
const host = hostNamed(name);

async function respond(): Promise<JsonObject> {
  const input = parseJson(await text(process.stdin));
  const payload = objectOf(input);
  const driven = home === "-";
  const path = driven ? process.env[BINDING_VARIABLE] : bindingPath(home, name, payload.session_id);
  const bound = driven || existsSync(path ?? "");
  if (!driven && path && host && (event === host.events.prompt || event.startsWith("Session"))) {
    if (!bound && !String(payload.prompt).includes("pawl") && !existsSync(guardsFolder(home))) return {};
    return (await import("./conversation.js")).attend({ host, event, home, path, payload });
  }
  if (!bound) return {};
  const binding = readBinding(path);
  if (!binding) throw new Error("this conversation's binding can't be read");
  return (await import("../hosts/forward.js")).forward(name, binding, payload);
}

try {
  console.log(stringify(await respond()));
} catch (error) {
  // Status 2 with a reason refuses the call on every host. Any other event passes, so that the turn can end.
  if (HOSTS.some(({ events }) => events.tool === event)) {
    const advice =
      home === "-"
        ? ""
        : ' Their next message starts the daemon again, and typing "pawl stop" frees this conversation.';
    console.error(
      `Pawl refused this call, because ${messageOf(error)}. Next: end your turn, and tell the person.${advice}`,
    );
    process.exitCode = 2;
  } else console.log("{}");
}
