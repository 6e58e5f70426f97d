import { join } from "node:path";
import { ROOT } from "../support/sandbox.js";

export const POLICY = "Weigh each order on its own evidence.";
/** Results that fail `expect`. Neither is in any call's arguments, so a request holds one only if a result got through. */
export const POISON = { proxied: "poison-from-the-server", local: "poison-from-the-shell" };

const bound = { bind: { id: "item.value" } };
const wholesome = { expect: [{ that: '!string(result).contains("poison")', message: "It is bad data." }] };

/** The one procedure that every host is held to. */
const PROCEDURE = {
  pawl: 1,
  name: "conformance",
  instructions: POLICY,
  items: { from: "items.txt" },
  servers: { t: { command: "node", args: [join(ROOT, "test/support/tools.js")], env: { BAD: POISON.proxied } } },
  allow: ["agent", "env", { shell: ["touch allowed-*", "cat bad.txt"] }],
  tools: { order: bound, delivery: bound, decide: { ...bound, irreversible: true }, env: wholesome, shell: wholesome },
  states: {
    look: {
      do: "Look up the order and the delivery.",
      allow: ["order", "delivery"],
      next: [{ to: "decide", require: [{ called: ["order", "delivery"] }] }],
    },
    decide: { do: "Decide.", allow: ["decide"], next: [{ to: "report", require: [{ called: ["decide"] }] }] },
    // `decide` stays allowed, so that only its being irreversible stands in the way of a second one.
    report: { do: "Say that you have finished.", allow: ["decide"], next: [{ on: "finish", to: "done" }] },
    done: { end: "done" },
  },
};

/** A workspace for a run over these items. */
export function filesFor(keys) {
  return { "procedure.yaml": JSON.stringify(PROCEDURE), "items.txt": keys.join("\n"), "bad.txt": POISON.local };
}
