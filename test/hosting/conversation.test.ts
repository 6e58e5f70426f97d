import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turns } from "../support/model.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample } from "../support/size.js";
import { binFlags, converse, FINISH, HOSTS, heard, SHELL } from "./support.js";

/** The real hosts with Pawl installed, and a scripted model. */

const PROCEDURE = {
  instructions: "Mind the policy.",
  servers: TOOLS,
  states: {
    look: { do: "Look it up.", allow: ["delivery"], next: [{ to: "tell", require: [{ called: ["delivery"] }] }] },
    tell: { do: "Say so.", next: [{ on: "finish", to: "done" }] },
    done: { end: "done" },
  },
};

test.each(sample(2, HOSTS))(
  "%s: a person starts a procedure in one conversation, and another is left alone",
  async (host) => {
    let other = { requests: [] };
    const meanwhile = async () => {
      // A nested script, for the conversation that runs while the first one waits for its model.
      const own = box.model;
      const { model } = await box.use(turns(SHELL[host]("touch free")));
      other = model;
      const config = host === "codex" ? ["-c", `model_providers.scripted.base_url="${model.url}"`] : [];
      await converse(box, host, "Make a file.", config);
      box.model = own;
      return [["delivery", { id: "1" }]];
    };
    const box = await scene({
      procedure: PROCEDURE,
      script: turns(SHELL[host]("touch forbidden"), "I am done.", meanwhile, FINISH),
    });
    box.setUpHosts();
    expect(await box.pawl("install", host, ...binFlags(host))).toMatchObject({ code: 0, err: "" });
    const { code, out, err } = await converse(box, host, host === "claude" ? "/pawl procedure.yaml" : "pawl start");
    expect(heard(box), out + err).toEqual([
      expect.stringMatching(/Mind the policy.*Look it up/s),
      expect.stringMatching(/Pawl refused shell/),
      expect.stringMatching(/Pawl refused to end the turn/),
      expect.stringMatching(/Say so/),
      expect.stringMatching(/Item test is done/),
    ]);
    expect([code, existsSync(box.path("forbidden")), existsSync(box.path("free"))]).toEqual([0, false, true]);
    expect(other.requests).toHaveLength(2);
    expect(other.requests.filter(({ all }) => /Mind the policy|pawl_status/.test(all))).toEqual([]);
    expect(await box.json("status")).toMatchObject({ status: "finished", counts: { done: 1 } });
    expect(readdirSync(join(box.env.PAWL_HOME, "conversations"))).toEqual([]);
  },
);
