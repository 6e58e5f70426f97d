import { Graph, layout } from "@dagrejs/dagre";
import stringWidth from "fast-string-width";
import type { Box, Diagram } from "../protocol/diagram.js";
import type { Outline } from "./outline.js";

/** Sizes follow the type in web/style/diagram.css. All of it is monospaced, so text can be measured without a browser. */
const NAME_CHARACTER = 7.9;
const SMALL_CHARACTER = 6.4;
const LINE = 14;
const MARGIN = 24;

/** With `counted`, each state has room for a line of counts. */
export function layOut({ id, name, nodes, arrows }: Outline, counted = false): Diagram {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: "TB", nodesep: 36, ranksep: 44, edgesep: 18, marginx: MARGIN + 12, marginy: MARGIN });
  // By number, since a state may be called `constructor`.
  const ids = new Map(nodes.map((node, i) => [node.name, `n${i}`]));
  const idOf = (state: string): string => ids.get(state) ?? "";
  for (const { name, note, end } of nodes) {
    const text = Math.max(stringWidth(name) * NAME_CHARACTER, stringWidth(note) * SMALL_CHARACTER);
    graph.setNode(idOf(name), {
      width: Math.max(end ? (counted ? 180 : 120) : counted ? 236 : 148, text + 36),
      height: 38 + (note ? 16 : 0) + (counted ? 20 : 0),
    });
  }
  for (const [i, { from, to, label }] of arrows.entries()) {
    const width = Math.max(0, ...label.map((line) => stringWidth(line) * SMALL_CHARACTER + 12));
    graph.setEdge(
      idOf(from),
      idOf(to),
      { width, height: label.length && label.length * LINE + 6, labelpos: "c" },
      `e${i}`,
    );
  }
  layout(graph);
  const boxes = nodes.map((node) => ({ ...node, ...boxOf(graph.node(idOf(node.name))) }));
  const edges = arrows.map((arrow, i) => {
    const edge = graph.edge(idOf(arrow.from), idOf(arrow.to), `e${i}`);
    const box = boxOf(edge);
    if (arrow.from !== arrow.to)
      return { ...arrow, ...box, points: edge.points.map(boxOf).map(({ x, y }: Box) => ({ x, y })) };
    // Dagre leaves room for a loop, but its own route for one is no use.
    const node = boxOf(graph.node(idOf(arrow.from)));
    const side = node.x + node.width / 2;
    const far = Math.max(side + 26, box.x);
    const rise = Math.min(node.height / 2 - 8, 14);
    const wide = Math.max(rise, box.height / 2) + 8;
    const points = [
      { x: side, y: node.y - rise },
      { x: far, y: node.y - wide },
      { x: far, y: node.y + wide },
      { x: side, y: node.y + rise },
    ];
    return { ...arrow, ...box, x: Math.max(box.x, side + box.width / 2 + 18), y: node.y, points };
  });
  const all = [...boxes, ...edges, ...edges.flatMap(({ points }) => points.map(boxOf))];
  const width = Math.ceil(Math.max(...all.map((box) => box.x + box.width / 2)) + MARGIN + 12);
  const height = Math.ceil(Math.max(...all.map((box) => box.y + box.height / 2)) + MARGIN);
  return { id, name, width, height, nodes: boxes, edges };
}

function boxOf({ x = 0, y = 0, width = 0, height = 0 }: Partial<Box>): Box {
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
}
