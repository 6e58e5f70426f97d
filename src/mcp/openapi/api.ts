import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "@modelcontextprotocol/client";
import { messageOf } from "../../protocol/errors.js";
import type { JsonObject } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import type { ServerSpec } from "../../protocol/tools.js";
import type { Forwarded } from "../upstream/connection.js";
import { explain, neverRan } from "../upstream/failures.js";
import { callMs, within } from "../upstream/timeouts.js";
import { answerOf } from "./answer.js";
import { send } from "./http.js";
import { baseOf, type Loaded, loadApi } from "./load.js";
import { type ApiRequest, requestFor } from "./request.js";

/** One of a procedure's HTTP APIs. Its file is read when it is first needed. No failed request is tried again. */
export class Api {
  private loaded?: Promise<Loaded>;
  private readonly sending = new Map<Promise<unknown>, AbortController>();

  constructor(
    readonly name: string,
    readonly spec: ServerSpec,
    private readonly directory: string,
    private readonly env: () => Env,
  ) {}

  /** Throws if the file can't be used, or if no request could be sent. */
  async list(): Promise<Tool[]> {
    try {
      const { document, tools } = await this.load();
      baseOf(document, this.spec, this.env());
      return [...tools.values()].map(({ tool }) => tool);
    } catch (error) {
      throw new Error(`server "${this.name}" could not be started: ${messageOf(error)}`);
    }
  }

  /** An `irreversible` call is not cancelled when its time is up, so its answer can still come. */
  async call(tool: string, args: JsonObject, irreversible = false, cancelled?: AbortSignal): Promise<Forwarded> {
    let request: ApiRequest;
    try {
      const { document, tools } = await this.load();
      const { operation, signature } = tools.get(tool) ?? {};
      if (!operation || !signature) throw new Error(`${this.spec.openapi} has no such operation`);
      request = requestFor(baseOf(document, this.spec, this.env()), operation, signature(), args);
      if (cancelled?.aborted) throw new Error("the client cancelled the request");
    } catch (error) {
      return { problem: `${tool} was not sent: ${messageOf(error)}`, outcome: "not_run" };
    }
    const ending = new AbortController();
    const late = this.exchange(request, cancelled ? AbortSignal.any([ending.signal, cancelled]) : ending.signal);
    this.sending.set(late, ending);
    void late.then(() => this.sending.delete(late));
    return within(callMs(this.spec), late, () => {
      if (!irreversible) ending.abort();
      const problem = `server "${this.name}" gave no answer: Request timed out`;
      return { problem, outcome: "unknown", ...(irreversible && { late }) };
    });
  }

  async close(): Promise<void> {
    this.loaded = undefined;
    for (const ending of this.sending.values()) ending.abort();
  }

  /** Closes once its requests are over. A late answer is not awaited for ever. */
  async retire(): Promise<void> {
    await this.loaded?.catch(() => {});
    await Promise.race([Promise.all(this.sending.keys()), sleep(2 * callMs(this.spec), undefined, { ref: false })]);
    await this.close();
  }

  private async exchange(request: ApiRequest, signal: AbortSignal): Promise<Forwarded> {
    try {
      return await answerOf(await send(request, this.env(), signal), this.name);
    } catch (error) {
      return {
        problem: `server "${this.name}" gave no answer: ${explain(error)}`,
        outcome: neverRan(error) ? "not_run" : "unknown",
      };
    }
  }

  private load(): Promise<Loaded> {
    if (this.loaded) return this.loaded;
    const loading = loadApi(this.spec, this.directory, this.env());
    loading.catch(() => {
      if (this.loaded === loading) this.loaded = undefined;
    });
    this.loaded = loading;
    return loading;
  }
}
