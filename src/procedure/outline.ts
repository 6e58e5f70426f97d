import type { Arrow, StateNode } from "../protocol/diagram.js";
import { labelOf } from "./checks.js";
import { fallbacksOf } from "./fallbacks.js";
import { delegationOf, procedureOf } from "./family.js";
import type { Procedure, State } from "./model.js";

/** A procedure as states and arrows, in the words that a diagram shows. */
export interface Outline {
  id: string;
  name: string;
  nodes: StateNode[];
  arrows: Arrow[];
}

const LINE_MAX = 32;
const LINES_MAX = 3;

/** The procedure, then those that it hands work to. `hide` sees each check's text before it is shortened. */
export function outlines(root: Procedure, hide = (text: string): string => text): Outline[] {
  const members = [...root.library].sort(([a], [b]) => Number(b === "") - Number(a === ""));
  return members.map(([id, procedure]) => {
    const states = [...procedure.states.values()];
    const nodes = states.map((state) => ({
      name: state.name,
      start: state.name === procedure.start,
      end: state.end,
      note: shortened(noteOn(state, root)),
    }));
    return { id, name: procedure.name, nodes, arrows: states.flatMap((state) => arrowsFrom(state, procedure, hide)) };
  });
}

function noteOn(state: State, root: Procedure): string {
  const step = delegationOf(state);
  if (step) return `${step.kind === "each" ? "each" : "best of n"}: ${procedureOf(root, step.procedure).name}`;
  const tools = new Set(state.allow.map(({ tool }) => (tool.text === "*" ? "any tool" : tool.text)));
  const lists = [...tools].map(
    (_, left) => [...tools].slice(0, tools.size - left).join(", ") + (left > 0 ? ` +${left}` : ""),
  );
  return state.end ? "" : (lists.find(({ length }) => length <= LINE_MAX) ?? lists.at(-1) ?? "");
}

function arrowsFrom(state: State, procedure: Procedure, hide: (text: string) => string): Arrow[] {
  const { name: from, next, limits, end } = state;
  const arrows = next.map(({ to, on, require }, i): Arrow => {
    const lines = [...(on === undefined ? [] : [`on ${on}`]), ...require.map((check) => hide(labelOf(check)))];
    if (lines.length === 0 && next.slice(0, i).some((earlier) => earlier.on === undefined)) lines.push("otherwise");
    const shown =
      lines.length > LINES_MAX ? [...lines.slice(0, LINES_MAX - 1), `and ${lines.length - LINES_MAX + 1} more`] : lines;
    return {
      from,
      to,
      kind: on === undefined ? "automatic" : "event",
      label: shown.map(shortened),
      detail: lines.join("\n"),
    };
  });
  for (const { to, label, check } of fallbacksOf(procedure, state)) {
    const detail = hide(check ? `unless ${label}` : `if ${label}`);
    arrows.push({ from, to, kind: "limit", label: ["else", shortened(detail)], detail });
  }
  const onward = new Set(
    end ? [] : [limits.onward, procedure.limits.item.onward === from ? undefined : procedure.limits.item.onward],
  );
  for (const to of onward) {
    if (to !== undefined && procedure.states.has(to))
      arrows.push({ from, to, kind: "limit", label: ["past a limit"], detail: "past a limit" });
  }
  return arrows;
}

function shortened(text: string): string {
  const characters = [...text.replace(/[\p{Cc}\s]+/gu, " ").trim()];
  return characters.length > LINE_MAX ? `${characters.slice(0, LINE_MAX - 1).join("")}…` : characters.join("");
}
