import { describe, expect, test } from "vitest";
import { DONE, guarded, rig } from "../support/rig.js";

const TOKEN = "q7Zk93mWx2LpR8vT";
const stored = (run) => JSON.stringify([run.events(), run.results(), run.store.tables.all("SELECT * FROM settings")]);
const paying = (env) =>
  rig(guarded([{ called: ["pay"] }], { tools: { pay: { irreversible: true } } }), { env, keys: ["A"] });

describe("after a restart in another environment", () => {
  test.for([{}, { SHOP_TOKEN: "a-rotated-token-9" }, { OTHER_NAME_TOKEN: TOKEN }])(
    "a secret stays one: %j",
    async (later) => {
      const run = paying({ SHOP_TOKEN: TOKEN });
      const agent = await run.working();
      await agent.call("pay", { auth: `Bearer ${TOKEN}` });
      run.restart(later);
      expect((await agent.call("pay", { auth: `Bearer ${TOKEN}` })).message).toContain("has already run");
      run.restart();
      await agent.call("look", {}, { [TOKEN]: `x${TOKEN}y` });
      expect(run.events("result_accepted").at(-1).result).toEqual({ "[secret:SHOP_TOKEN]": "x[secret:SHOP_TOKEN]y" });
      expect(stored(run)).not.toContain(TOKEN);
      run.restart();
      expect(run.run.repository.secrets.hide(`an item's cell, ${TOKEN}`)).toBe("an item's cell, [secret:SHOP_TOKEN]");
    },
  );

  test("its mask still reaches no tool, and a text that only looks like one does", async () => {
    const run = paying({ SHOP_TOKEN: TOKEN });
    const agent = await run.working();
    for (const env of [run.env, {}]) {
      run.restart(env);
      const reply = await agent.call("write", { files: [{ content: "token: [secret:SHOP_TOKEN]" }] });
      expect(reply).toMatchObject({ ok: false, message: expect.stringContaining("only stands for a secret") });
      expect((await agent.call("write", { content: "It stands as [secret:NAME]." })).ok).toBe(true);
    }
  });
});

describe("a secret that is an ordinary word", () => {
  test.for([
    [{ POSTGRES_PASSWORD: "postgres" }, false, /POSTGRES_PASSWORD holds a common word.*not masked/],
    [{ DB_PASSWORD: "changeme" }, false, /not masked/],
    [{ DB_PASSWORD: "finish" }, false, /a name from the procedure/],
    [{ DB_PASSWORD: "sunshine" }, true, /DB_PASSWORD holds an ordinary word, which is masked/],
    [{ DB_PASSWORD: "postgres", PAWL_SECRETS: "DB_PASSWORD" }, true, /^$/],
    [{ DB_PASSWORD: "sunshine", PAWL_NOT_SECRETS: "DB_PASSWORD" }, false, /^$/],
    [{ DB_PASSWORD: TOKEN }, true, /^$/],
  ])("%j is masked: %s", ([env, masked, warning]) => {
    const { secrets } = paying(env).run.repository;
    const [value] = Object.values(env);
    expect(secrets.hide(`image: ${value}:15`) !== `image: ${value}:15`).toBe(masked);
    expect(secrets.warnings.join()).toMatch(warning);
  });

  test("is never masked in a name, a key or a field, even when the user asks for it", async () => {
    const env = { DB_PASSWORD: "result", PAWL_SECRETS: "DB_PASSWORD" };
    const procedure = {
      tools: { "send_*": { irreversible: true, limits: { calls: 1 } } },
      states: { get_result: { allow: ["*"], next: [{ on: "result", to: "done" }] }, done: DONE },
    };
    const run = rig(procedure, { env, keys: ["result-1"] });
    const agent = await run.working("result-agent");
    const call = await agent.begin("send_result", { result: "a result" });
    run.restart({});
    await call.finish();
    expect(run.events("call_admitted")).toMatchObject([
      { tool: "send_result", args: { result: "a [secret:DB_PASSWORD]" } },
    ]);
    expect((await agent.call("send_result")).ok).toBe(false);
    await agent.advance("result");
    expect(run.results()).toMatchObject([{ key: "result-1", status: "done" }]);
  });
});

describe("a log whose names the first release masked", () => {
  /** A payment is made, and `word` is then masked in the stored events as that release did it. */
  async function older(word, first, second, tool, args = {}) {
    const run = rig(
      {
        tools: { "reset*": { irreversible: true } },
        states: {
          [first]: { next: [{ on: "go", to: second }] },
          [second]: { allow: [tool.startsWith("reset_any") ? "reset*" : tool], next: [{ on: "finish", to: "review" }] },
          review: { next: [{ to: "done" }] },
          done: DONE,
        },
      },
      { keys: ["A"] },
    );
    const agent = await run.working();
    await agent.advance("go");
    await agent.call(tool, args);
    run.store.tables.exec("DROP TRIGGER events_never_change");
    run.store.tables.run(
      "UPDATE events SET body = replace(body, ?1, '[secret:DB_PW]'), payload = replace(payload, ?1, '[secret:DB_PW]')",
      word,
    );
    expect(stored(run)).toContain("[secret:DB_PW]");
    return { run, agent };
  }

  test.for([
    ["part of a tool's", "password", "open", "work", "reset_password"],
    ["part of a state's", "password", "open", "check_password", "reset"],
    ["the whole of a state's", "triage", "open", "triage", "reset"],
    ["the whole of the first state's", "triage", "triage", "work", "reset"],
  ])("opens with or without the variable, when it was %s name", async ([, word, first, second, tool]) => {
    for (const env of [{}, { DB_PW: word }]) {
      const { run, agent } = await older(word, first, second, tool, { note: `my ${word}` });
      run.restart(env);
      expect((await agent.call(tool, { note: `my ${word}` })).message).toContain("has already run");
      await agent.advance("finish");
      expect(run.result().status).toBe("done");
    }
  });

  test.for([
    ["reset_any_password", {}],
    ["reset", { note: "my password" }],
  ])("asks a person about a repeat of %s that the mask hides", async ([tool, args]) => {
    const { run, agent } = await older("password", "open", "work", tool, args);
    run.restart({});
    expect((await agent.call(tool, args)).ok).toBe(false);
    expect(run.item().wait.text).toContain("may repeat an earlier one");
  });
});
