import { expect, test } from "vitest";
import { turns } from "../../test/support/model.js";
import { scene } from "../../test/support/scene.js";

const draft = (text) => [["pawl_advance", { on: "drafted", data: { text } }]];

test("the critique reaches the writer, and after three refusals a fresh context has it with the writer's lesson", async () => {
  const writer = turns(
    draft("word ".repeat(100)),
    draft("First weak draft."),
    [["pawl_note", { text: "Say what to do." }]],
    draft("Second weak draft."),
    "Giving up.",
    draft("Please pay again."),
  );
  const judge = ({ latest }) => ({
    text: JSON.stringify({ pass: latest.includes("Please pay again."), reason: "It gives no next step." }),
  });
  const box = await scene({
    example: "draft-and-critique",
    script: (view) => (view.tools.length > 0 ? writer : judge)(view),
  });
  await box.pawl("run", "--agent", "openai/scripted", "--limit", "1");

  expect((await box.json("results"))[0]).toMatchObject({ status: "done", output: { text: "Please pay again." } });
  const { requests } = box.model;
  expect(requests.filter(({ tools }) => tools.length === 0)).toHaveLength(3);
  const retry = requests.find(({ latest }) => latest.includes("Attempt 1 failed"));
  expect(retry.latest).toMatch(/It gives no next step.*unverified:\n- Say what to do\./s);
  expect(retry.all).not.toContain("weak draft");
});
