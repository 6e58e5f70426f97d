import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { turns } from "../support/model.js";
import { DONE } from "../support/rig.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";

const SECRETS = { SHOP_TOKEN: "tok-from-the-environment", DEPLOY_PASSWORD: "pw-that-a-check-prints" };

test("an item's trace goes to a collector, and no secret reaches it, the log, the report or the model", async () => {
  const exported = [];
  const collector = createServer(async (request, response) => {
    exported.push(await text(request));
    response.end("{}");
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void collector.close());

  const check = 'echo "$DEPLOY_PASSWORD"; test -e tried || { touch tried; false; }';
  const box = await scene({
    procedure: {
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the procedure's own syntax
      servers: { t: { ...TOOLS.t, env: { KEY: "${SHOP_TOKEN}" } } },
      states: {
        work: { allow: ["env"], next: [{ on: "stop", to: "done", require: [{ command: check }] }] },
        done: DONE,
      },
      output: { key: "got.env" },
    },
    script: turns([["env", { id: "KEY" }]]),
  });
  Object.assign(box.env, SECRETS, {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  });
  const { code, out, err } = await box.pawl("run", "--agent", "openai/scripted");
  expect(code).toBe(0);
  await expect.poll(() => exported.length, EVENTUALLY).toBe(1);
  const spans = JSON.parse(exported[0]).resourceSpans[0].scopeSpans[0].spans;
  const parentOf = ({ parentSpanId }) => spans.find(({ spanId }) => spanId === parentSpanId)?.name;
  expect(Object.fromEntries(spans.map((span) => [span.name, parentOf(span)]))).toEqual({
    "item test": undefined,
    "state work": "item test",
    "state done": "item test",
    "execute_tool t.env": "state work",
    check: "state work",
  });

  await box.pawl("ui", "--export", "report.html");
  const heard = box.model.requests.at(-1).all;
  const log = (await box.pawl("log", "--json")).out;
  for (const shown of [heard, log, box.read("report.html")]) expect(shown).toContain("[secret:DEPLOY_PASSWORD]");
  const stored = readdirSync(box.env.PAWL_HOME, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => readFileSync(join(box.env.PAWL_HOME, name), "latin1"));
  for (const shown of [out, err, heard, log, box.read("report.html"), ...exported, ...stored])
    for (const secret of Object.values(SECRETS)) expect(shown.includes(secret), secret).toBe(false);
});
