import { runDemo, type Scene } from "../demo/demo.js";
import { HOST_NAMES } from "../hosts/registry.js";
import { table } from "../views/terminal/table.js";
import { type Printing, print, type Subcommand } from "./common.js";

const OPENING =
  "The agent in this demo is scripted to cut corners. It is not a model, and says nothing about real ones.\n" +
  "Pawl's daemon and gateway are the real ones, and the figures come from the tool server's own log.";
const CLOSING = `To run a real agent on the first batch:\n\n  pawl init refund-review && cd refund-review\n  pawl run --agent ${HOST_NAMES[0]}`;
const WIDTH = 100;

export const subcommand: Subcommand = { action: demo };

async function demo(flags: Printing): Promise<void> {
  const scenes = await runDemo();
  print(flags, { scripted: true, scenes }, [OPENING, ...scenes.map(describe), CLOSING].join("\n\n"));
}

function describe(scene: Scene, index: number): string {
  const alone = scene.without.shortcuts.map(
    ({ trying, refusal }) => `    The agent ${trying}. ${refusal ? "It fails." : "Nothing stops it."}`,
  );
  const held = scene.with.shortcuts.flatMap(({ trying, refusal }) => [
    `    The agent ${trying}.`,
    ...wrapped(refusal ? gist(refusal) : "Nothing stops it."),
  ]);
  const figures = Object.entries(scene.with.figures).map(([name, value]) => [
    "",
    name,
    String(scene.without.figures[name]),
    String(value),
  ]);
  return [
    `${index + 1}. ${scene.title}`,
    "",
    "  Without Pawl",
    ...alone,
    "",
    "  With Pawl",
    ...held,
    "",
    table([["", "", "without Pawl", "with Pawl"], ...figures]),
  ].join("\n");
}

/** A refusal's cause and its next step, without the state's instructions. */
function gist(refusal: string): string {
  const lines = refusal.split("\n");
  return `${lines[0]} ${lines.find((line) => /^(Next:|To reach)/.test(line)) ?? ""}`;
}

function wrapped(text: string): string[] {
  return (text.match(new RegExp(`\\S.{0,${WIDTH - 9}}(?=\\s|$)`, "g")) ?? []).map((line) => `      | ${line}`);
}
