import { expect, test } from "vitest";
import { scene } from "../../test/support/scene.js";

test("each question has a context of its own, and the last is worked out from the answers that it is handed", async () => {
  const questions = [
    { id: "trip", question: "How long is one trip?", needs: [] },
    { id: "span", question: "How many minutes are there?", needs: [] },
    { id: "count", question: "How many trips fit?", needs: ["trip", "span"] },
  ];
  const script = ({ latest }) => {
    if (latest.includes("Break it into"))
      return { calls: [["pawl_advance", { on: "decomposed", data: { questions } }]] };
    const given = (id) => Number(new RegExp(`${id} gave {"answer":(\\d+)`).exec(latest)?.[1]);
    const answer = latest.includes("one trip?")
      ? 35
      : latest.includes("minutes are")
        ? 300
        : Math.floor(given("span") / given("trip"));
    return { calls: [["pawl_advance", { on: "answered", data: { answer } }]] };
  };
  const box = await scene({ example: "least-to-most", script });
  expect(await box.pawl("run", "--agent", "openai/scripted", "--fresh", "0")).toMatchObject({ code: 0 });
  expect((await box.json("results"))[0].output).toEqual({ answer: 8 });
  expect(box.model.requests).toHaveLength(4);
});
