import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { scene } from "../support/scene.js";

/** A made-up task in SOP-Bench's layout. `bench/sop-bench.js` runs the real ones. */

const PYTHON = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const schema = { type: "object", properties: { parcel_id: { type: "string" } }, required: ["parcel_id"] };
const TASK = {
  "task/metadata.json": JSON.stringify({
    name: "parcels",
    input_columns: ["size"],
    output_columns: ["final route", "fee"],
  }),
  "task/toolspecs.json": JSON.stringify([
    { toolSpec: { name: "weigh", description: "", inputSchema: { json: schema } } },
  ]),
  "task/sop.txt": "Weigh the parcel, and route it.",
  "task/test_set_with_outputs.csv":
    ",parcel_id,size,hidden_step,final route,fee\r\n0,P1,big,unseen1,air,\r\n1,P2,small,unseen2,road,5\r\n",
  "task/tools.py": `print("loading")
class ParcelManager:
    def process_tool_call(self, name, args):
        print("a call of weigh")
        return {"kilos": {"P1": 9}[args["parcel_id"]], "note": float("nan")}
`,
};
const FLAGS = ["--sop-bench", "task", "--agent", "openai/scripted", "--python", PYTHON];

test("a task runs on its own Python tools, and is scored on each of its label columns", async () => {
  const script = ({ all, first, latest }) => {
    const [parcel_id] = /P\d/.exec(all);
    if (first) return { calls: [["weigh", { parcel_id }]] };
    return /Submitted/.test(latest)
      ? { text: "Done." }
      : { calls: [["submit_decision", { parcel_id, final_route: parcel_id === "P1" ? "air" : "road", fee: "" }]] };
  };
  const box = await scene({ files: TASK, script });
  const { trials, conditions } = await box.json("eval", ...FLAGS, "--conditions", "item-loop,pawl");
  for (const { items } of trials)
    expect(Object.fromEntries(items.map(({ key, failure }) => [key, failure?.why]))).toEqual({
      P1: undefined,
      P2: 'fee is "", not "5"',
    });
  expect(conditions.map(({ passK }) => passK)).toEqual([[0.5], [0.5]]);
  const heard = box.model.requests.map(({ all }) => all).join();
  for (const text of ["size: big", 'kilos\\":9,\\"note\\":null', "KeyError: 'P2'"]) expect(heard).toContain(text);
  expect(heard).not.toContain("unseen");
  expect(readdirSync(box.path("task"))).toHaveLength(5);
});

test.for([
  [{ "task/tools.py": "import no_such_package" }, "No module named 'no_such_package'. Name a Python that has pandas"],
  [{ "task/tools.py": TASK["task/tools.py"].replace("weigh", "another") }, "offers weigh, which tools.py doesn't have"],
  [{ "task/tools.py": "x = 1" }, "it has no class with a process_tool_call"],
  [{ "task/test_set_with_outputs.csv": "parcel_id,size,fee\nP1,big,1\n" }, "has no column final route"],
])("a task that is broken is refused with the cause: %#", async ([broken, cause]) => {
  const box = await scene({ files: { ...TASK, ...broken } });
  expect(await box.pawl("eval", ...FLAGS)).toMatchObject({ code: 2, err: expect.stringContaining(cause) });
});
