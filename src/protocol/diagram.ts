/** A procedure's states and transitions, laid out. `x` and `y` are centres. */
export interface Diagram {
  /** The procedure's path from the first one's folder. The first is "". */
  id: string;
  name: string;
  width: number;
  height: number;
  nodes: Array<StateNode & Box>;
  edges: Array<Arrow & Box & { points: Array<{ x: number; y: number }> }>;
}

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface StateNode {
  name: string;
  start: boolean;
  end?: "done" | "failed";
  /** What is allowed there, or whom the work is handed to. */
  note: string;
}

export interface Arrow {
  from: string;
  to: string;
  /** `limit`: where `limits.then` or an `else` leads. */
  kind: "automatic" | "event" | "limit";
  /** Short lines: the event, then the checks. */
  label: string[];
  /** The same in full. */
  detail: string;
}
