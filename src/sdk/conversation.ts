import { randomUUID } from "node:crypto";
import { type Billing, ClientSession } from "../client/session.js";
import type { CallReport, Gate, Reply, RouteBody } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import type { Tokens } from "../protocol/price.js";
import type { ToolOutcome, ToolSpec } from "../runner/builtin/toolbox.js";
import { Proxied } from "./proxied-tools.js";
import { type Reading, returned, threw, toJson } from "./reports.js";
import type { Context } from "./types.js";

/** How a run is reached. */
export interface RunConnection extends Billing {
  url: string;
  token: string;
  gate: Gate;
}

/** What the model is shown of a call of the user's own tool: its value with Pawl's note, or a text in its place. */
export type Shown<Value> = { value: Value; note: string } | { text: string };

/** How a library's tools say what came of a call. */
export interface Conventions<Value> {
  /** What the tool's value means. */
  read?(value: Value): Reading;
  /** Whether the library must have this error. Any other is shown to the model. */
  escapes?(error: unknown): boolean;
  /** Whether the library threw this before it started the tool. */
  neverRan?(error: unknown): boolean;
}

/** Replies in a row that may be cut off before that is taken for a fault of the model's settings. */
const CUTS_MAX = 3;

/** A context of a library's agent. Adapters tell it what their library does, and it says what to show the model. */
export class Conversation implements Context {
  readonly item: string;
  readonly prompt: string;
  readonly workspace: string | undefined;
  readonly agent: string | undefined;
  /** Pawl has ended this context, so what the library threw to get out is no fault. */
  halted = false;
  /** The last thing that the model did was to end its turn, and Pawl let it. */
  stopped = false;
  private readonly proxied: Proxied;
  private readonly helpers: Conversation[] = [];
  private readonly session: ClientSession;
  private cuts = 0;
  /** While the model can see this text, it has been told all that followed too. */
  private anchor: string;
  private left = false;

  private constructor(
    readonly connection: RunConnection,
    readonly caller: { agent: string; parent?: string },
    brief: Reply,
    /** The same in every context of a run. They belong in the system prompt. */
    readonly instructions: string,
  ) {
    this.item = brief.item ?? "";
    this.prompt = this.anchor = brief.message;
    this.workspace = brief.workspace;
    this.agent = brief.agent;
    this.proxied = new Proxied(connection);
    const gate: Gate = async (request) => {
      // A tool that was given up on may end after its context has, and its result still says whether it ran.
      if (request.route !== "after") this.demandOpen();
      return connection.gate(request);
    };
    this.session = new ClientSession(gate, caller, connection);
  }

  /** Claims an item for a new context, if there is one. With `wake`, that may be one which paused for its user. */
  static async begin(connection: RunConnection, wake: boolean): Promise<Conversation | undefined> {
    const caller = { agent: randomUUID() };
    // A stop is handed any item but a paused one.
    if (!wake && (await connection.gate({ ...caller, route: "stop" })).item === null) return undefined;
    const brief = await connection.gate({ ...caller, route: "brief", instructions: false });
    if (!brief.ok) return undefined;
    const { message } = await connection.gate({ ...caller, route: "position", instructions: true });
    return new Conversation(connection, caller, brief, message.trim());
  }

  static of(context: Context): Conversation {
    if (!(context instanceof Conversation))
      throw new InputError("an adapter's first argument is the context that `run.work` gives");
    context.demandOpen();
    return context;
  }

  async subagent(): Promise<Context> {
    const parent = this.caller.parent ?? this.caller.agent;
    const caller = { agent: `${parent}/${randomUUID()}`, parent };
    const brief = await this.connection.gate({ ...caller, route: "brief", instructions: false });
    const helper = new Conversation(this.connection, caller, brief, this.instructions);
    this.helpers.push(helper);
    return helper;
  }

  /** The servers' tools and Pawl's own. Throws if one has the name of one of the user's. */
  async tools(usersOwn: readonly string[] = []): Promise<ToolSpec[]> {
    const tools = await this.proxied.list();
    const clash = tools.find(({ name }) => usersOwn.includes(name));
    if (clash) throw new InputError(`the procedure already offers a tool "${clash.name}". Rename or remove your own.`);
    return tools;
  }

  /**
   * Comes before each model request, and ends the last one's round. `sees` says whether a text is among the request's
   * messages. Gives what to add to their end, for this request alone: after a compaction, where the item stands.
   */
  async next(sees: (text: string) => boolean): Promise<string> {
    const ended = await this.session.endRound();
    this.session.beginRound();
    this.stopped = false;
    if (ended?.halt) {
      this.halted = true;
      throw new Error("Pawl ended this context.");
    }
    if (ended?.message) {
      this.anchor = ended.message;
      return ended.message;
    }
    return sees(this.anchor) ? "" : this.standing();
  }

  /** Reports a model request's tokens. Gives what they cost. */
  used(tokens: Partial<Tokens>, named?: unknown): Promise<number> {
    const model = typeof named === "string" && named ? named : undefined;
    return this.session.used(tokens, { model, listedAs: model });
  }

  /** Calls one of `tools()`. The gateway admits, forwards and records it. */
  async call(name: string, args: unknown, signal?: AbortSignal): Promise<ToolOutcome> {
    if (!isObject(args)) return { text: "The arguments are not a JSON object.", failed: true };
    this.demandOpen();
    this.cuts = 0;
    const _meta = this.session.meta();
    const send = (): Promise<ToolOutcome> => this.proxied.call({ name, arguments: args, _meta }, signal);
    return send().catch(async (error) => {
      if (signal?.aborted) throw error;
      // This starts the daemon again, or throws. The gateway forwards a call with one id only once.
      await this.place();
      return send();
    });
  }

  /** Runs one of the user's tools if Pawl admits the call, and records what came of it. */
  async guard<Value>(
    { tool, args, signal }: { tool: string; args: unknown; signal?: AbortSignal },
    run: () => Promise<Value>,
    { read = (result) => ({ result }), escapes, neverRan }: Conventions<Value> = {},
  ): Promise<Shown<Value>> {
    this.cuts = 0;
    const input = toJson(args);
    const admission = await this.session.admit(tool, isObject(input) ? input : { input });
    // The message has the result of a call that `once` holds back.
    if (!admission.ok) return { text: admission.message };
    const after = async (report: CallReport): Promise<Reply> => {
      const reply = await admission.report(report);
      return { ...reply, message: paragraphs(admission.message, reply.message) };
    };
    let value: Value;
    try {
      value = await run();
    } catch (thrown) {
      const brokenOff = Boolean(signal?.aborted || escapes?.(thrown));
      const report = threw(thrown, brokenOff);
      const reply = await after(neverRan?.(thrown) ? { ...report, outcome: "not_run" } : report);
      if (brokenOff) throw thrown;
      return { text: paragraphs(report.error, reply.message) };
    }
    const reply = await after(returned(() => read(value)));
    return reply.withhold ? { text: reply.message } : { value, note: reply.message };
  }

  /**
   * The model has replied with no call. Gives what to tell it if it must go on. `cut` is why the reply broke off, if it
   * did. That is no end of its turn, so the stop gate never hears of it.
   */
  async stop(text: string, cut?: string): Promise<string | undefined> {
    this.cuts = cut === undefined ? 0 : this.cuts + 1;
    if (this.cuts > CUTS_MAX)
      throw new Error(`the model's reply was cut off ${this.cuts} times in a row (${cut}). The run can be resumed.`);
    if (cut !== undefined) return `Your reply was cut off (${cut}). Go on from there, in shorter steps.`;
    const reply = await this.session.stop(text);
    this.stopped = reply.ok;
    if (reply.ok && this.caller.parent) await this.proxied.close();
    return reply.ok ? undefined : reply.message;
  }

  /** Frees the item. Gives where it stood, if this context still held one. */
  async leave(): Promise<Pick<Reply, "item" | "state"> & { stopped: boolean }> {
    try {
      const { item, state } = await this.place();
      await this.send({ route: "leave", interrupted: !this.stopped });
      return { item, state, stopped: this.stopped };
    } finally {
      await this.close();
    }
  }

  send(body: RouteBody): Promise<Reply> {
    return this.session.send(body);
  }

  private demandOpen(): void {
    if (this.left)
      throw new InputError("this context has ended. Await the agent inside the function given to `run.work`.");
  }

  private async close(): Promise<void> {
    this.left = true;
    await Promise.all([this.proxied.close(), ...this.helpers.map((helper) => helper.close())]);
  }

  /** A brief would claim an item for a context that has none. */
  private place(): Promise<Reply> {
    return this.send({ route: "position" });
  }

  private async standing(): Promise<string> {
    const holds = (await this.place()).item !== null;
    return holds ? (await this.send({ route: "brief", instructions: false })).message : "";
  }
}

export function paragraphs(...texts: Array<string | undefined>): string {
  return texts.filter(Boolean).join("\n\n");
}

/** Whether `text` is in a message's content: plain text, or a list of parts. */
export function says(content: unknown, text: string): boolean {
  if (typeof content === "string") return content.includes(text);
  return Array.isArray(content) && content.some((part: JsonObject) => says(part?.text, text));
}
