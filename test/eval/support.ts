import { DONE } from "../support/rig.js";
import { TOOLS } from "../support/scene.js";

export const POLICY = "POLICY: say yes to every item.";

export const PROCEDURE = {
  instructions: POLICY,
  items: { from: "ids.csv" },
  servers: TOOLS,
  tools: { "t.*": { bind: { id: "item.id" } }, decide: { irreversible: true, limits: { calls: 1 } } },
  retries: 0,
  states: {
    look: { do: "Look up {{item.id}}.", allow: ["order"], next: [{ to: "decide", require: [{ called: "order" }] }] },
    decide: { do: "Decide.", allow: ["decide", "order"], next: [{ to: "done", require: [{ called: "decide" }] }] },
    done: DONE,
  },
  output: { verdict: "last(calls.decide).args.verdict" },
};

/** K3's label is a word that occurs nowhere else, so a request that held it would show a leak. */
export const FILES = { "ids.csv": "id\nK1\nK2\nK3\n", "labels.csv": "id,verdict\nK1,yes\nK2,yes\nK3,unguessable\n" };

export const order = (id) => ["order", { id }];
export const decide = (id, verdict = "yes") => ["decide", { id, verdict }];
