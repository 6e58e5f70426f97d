import type { Caller, CallReport } from "../protocol/agent.js";
import { asText, isObject, type Json, type JsonObject, objectOf, parseJson } from "../protocol/json.js";
import { WORDLESS_ERROR } from "../protocol/tools.js";
import { MAIN_AGENT, type Move, type PastCall, type Recording } from "./history.js";
import { contentText } from "./payload.js";

/** A call that awaits its result. */
interface OpenCall {
  id: string;
  name: string;
  input: JsonObject;
  round: string;
  /** The ids of the moves that it became. */
  moves: string[];
}

/** A model's message. One may be spread over several rows. */
interface Reply {
  id: Json | undefined;
  round: string;
  calls: number;
  text: string;
  at?: number;
}

/** Turns what a reader finds in a transcript into moves: it pairs results with calls, and finds the rounds and stops. */
export class Recorder {
  /** The time of the row that is being read. */
  at?: number;
  /** The subagent whose row is being read, if it is not the conversation's own. */
  subagent?: string;
  private readonly moves: Move[] = [];
  private readonly unreadable: string[] = [];
  private readonly replies = new Map<string | undefined, Reply>();
  private readonly open = new Set<OpenCall>();
  /** How often each id has named a call. Models reuse them. */
  private readonly uses = new Map<string, number>();
  private rounds = 0;

  /** A person speaks. If the model's last message had no calls, that is where the agent stopped. */
  prompt(): void {
    const reply = this.replies.get(this.subagent);
    if (reply?.calls === 0 && this.subagent === undefined)
      this.moves.push({ agent: MAIN_AGENT, route: "stop", text: reply.text, at: reply.at });
    this.interrupt();
  }

  /** The turn ends, and not because the agent chose to stop. */
  interrupt(): void {
    this.replies.delete(this.subagent);
  }

  /** The model begins a message, or goes on with the one that has this id. */
  reply(id?: Json): void {
    if (id === undefined || id !== this.replies.get(this.subagent)?.id) this.interrupt();
    Object.assign(this.current(), { id, at: this.at });
  }

  say(text: Json | undefined): void {
    if (typeof text === "string") this.current().text += text;
  }

  /**
   * `given` is the arguments, as an object or as JSON text. `translate` gives what the gate would have been asked:
   * nothing for a tool that passes no gate, and several calls for a patch of several files.
   */
  call(
    ownId: Json | undefined,
    name: Json | undefined,
    given: Json | undefined,
    translate: (name: string, input: JsonObject) => PastCall[],
  ): void {
    const reply = this.current();
    reply.calls++;
    if (typeof name !== "string" || name === "") {
      this.unread("a call with no name");
      return;
    }
    const parsed = typeof given === "string" ? parseJson(given || "{}") : (given ?? {});
    if (!isObject(parsed)) this.unread(`the arguments of a call of ${name}, which are not a JSON object`);
    const [id, input] = [asText(ownId ?? ""), objectOf(parsed)];
    const use = this.uses.get(id) ?? 0;
    this.uses.set(id, use + 1);
    const moves = translate(name, input).flatMap((call, part) => {
      const common = { ...this.caller(), round: reply.round, id: `${id} ${use} ${part}` };
      const { on = "", data } = call.args;
      const advances = call.tool === "pawl_advance";
      this.moves.push(
        advances ? { ...common, route: "advance", on: asText(on), data } : { ...common, route: "before", ...call },
      );
      return advances ? [] : common.id;
    });
    this.open.add({ id, name, input, round: reply.round, moves });
  }

  /** A result with no id goes to the earliest call of that name. */
  result(ownId: Json | undefined, report: (name: string, input: JsonObject) => CallReport, name?: Json): void {
    const id = asText(ownId ?? "");
    const awaited = [...this.open].filter((call) => (id ? call.id === id : !name || call.name === name));
    const call = awaited.find(({ round }) => round === this.replies.get(this.subagent)?.round) ?? awaited.at(-1);
    if (!call) {
      if (!this.uses.has(id)) this.unread("a call of which there is only the result");
      return;
    }
    this.open.delete(call);
    for (const id of call.moves)
      this.moves.push({ ...this.caller(), route: "after", id, ...report(call.name, call.input) });
  }

  /** Notes something that is or may be a call, and that can't be held against a procedure. */
  unread(what: string): void {
    this.unreadable.push(what);
  }

  finish(about: Omit<Recording, "moves" | "unread"> = {}): Recording {
    this.subagent = undefined;
    this.prompt();
    return { ...about, moves: this.moves, unread: this.unreadable };
  }

  private current(): Reply {
    const reply = this.replies.get(this.subagent) ?? { id: undefined, round: `${++this.rounds}`, calls: 0, text: "" };
    this.replies.set(this.subagent, reply);
    return reply;
  }

  private caller(): Caller & { at?: number } {
    const { subagent, at } = this;
    return subagent === undefined ? { agent: MAIN_AGENT, at } : { agent: subagent, parent: MAIN_AGENT, at };
  }
}

/** A result that is known only as the model saw it. */
export function plainReport(content: Json | undefined, failed?: Json): CallReport {
  const result = (Array.isArray(content) && content.length > 0 ? contentText(content) : undefined) ?? content ?? "";
  return failed ? { result: null, error: asText(result) || WORDLESS_ERROR } : { result };
}
