import { post, Unreachable } from "../client/post.js";
import type { Gate, Reply } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import { asText, type Json } from "../protocol/json.js";
import type { Briefing, RunAccess } from "../protocol/operator.js";
import { connectToStore, type StoreOwner } from "./store-owner.js";
import type { AttachedRun, AttachOptions, ItemResult, OpenOptions, ResumeOptions, Run } from "./types.js";
import { work } from "./work.js";

/** Opens a new run of the procedure in `file`. Throws, with nothing stored, if the procedure or its items are wrong. */
export async function openRun(file: string, options: OpenOptions = {}): Promise<Run> {
  const { items, params = {}, workspace = process.cwd(), fresh = 1, store } = options;
  if (typeof file !== "string") throw new InputError("openRun takes the path of a procedure file");
  if (!Number.isInteger(fresh) || fresh < 0) throw new InputError("`fresh` must be a whole number, 0 or more");
  // A worker that only attaches has no use for the compiler.
  const [shared, { needsOf, worksApart }] = await Promise.all([
    import("../open/index.js"),
    import("../procedure/family.js"),
  ]);
  const { env } = process;
  const settings = Object.entries(params).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${asText(value as Json)}`,
  );
  const model = options.judge ?? env.PAWL_JUDGE;
  const request = {
    procedure: { file },
    items,
    params: settings,
    skipDone: options.skipDone,
    workspace,
    env,
    judge: model ? { model } : undefined,
    judgeOption: '`judge: "PROVIDER/MODEL"`',
    warn: (text: string) => process.emitWarning(text, "PawlWarning"),
  };
  // The store is taken only once the checks have passed, so that a refusal leaves no folder behind.
  let owner: StoreOwner | undefined;
  try {
    const opened = await shared.openRun(request, async ({ procedure }) => {
      checkPrice(options, needsOf(procedure).metered);
      owner = await connectToStore(store);
      // A context's tools are set up for one folder, and can't follow it to the next item's.
      return { ...owner, dispatch: { fresh: worksApart(procedure) ? 1 : fresh, upTo: null, runner: null } };
    });
    return await runOf(opened, opened.access, options);
  } catch (error) {
    await owner?.release();
    throw error;
  }
}

/** Takes up a run again, by default this folder's latest. It frees the items of agents that never left, and renews the budgets. */
export async function resumeRun(id?: string, options: ResumeOptions = {}): Promise<Run> {
  const owner = await connectToStore(options.store);
  try {
    const { run, metered, fresh, upTo } = await owner.operator.call("dispatch", {
      run: id ?? (await owner.operator.latest(process.cwd(), (text) => process.emitWarning(text, "PawlWarning"))),
    });
    checkPrice(options, metered);
    const dispatch = { fresh, upTo, runner: null };
    return await runOf(owner, await owner.operator.call("resume", { run, dispatch, env: process.env }), options);
  } catch (error) {
    await owner.release();
    throw error;
  }
}

/** Joins a run that `pawl start` or another process opened. */
export function attachRun(access: { url: string; token: string }, options: AttachOptions = {}): AttachedRun {
  const { token, url: given } = access ?? {};
  if (typeof given !== "string" || !/^http:\/\/[^/]+\/runs\/[^/]+\/?$/.test(given) || !token)
    throw new InputError("attachRun takes the `url` and the `token` that `pawl start --json` prints");
  checkPrice(options, []);
  const url = given.replace(/\/$/, "");
  const gate: Gate = ({ route, ...body }) => post<Reply>(`${url}/${route}`, token, body);
  return { work: (agent) => work({ url, token, gate, price: options.price, metered: false }, agent) };
}

async function runOf({ operator, release }: StoreOwner, access: RunAccess, { price }: AttachOptions): Promise<Run> {
  const { run, url, token } = access;
  const { metered } = await operator.call("dispatch", { run });
  const connection = { url, token, gate: insistent(operator.gate(access)), price, metered: metered.length > 0 };
  return {
    id: run,
    url,
    token,
    work: (agent) => work(connection, agent),
    status: () => operator.call("status", { run }),
    async results() {
      const all: ItemResult[] = [];
      for await (const page of operator.results(run)) all.push(...page);
      return all;
    },
    async add(rows) {
      if (!Array.isArray(rows)) throw new InputError("`add` takes a list of items");
      const { itemsOfValues } = await import("../items/read.js");
      const items = itemsOfValues("the list", rows as Json[], await operator.call("intake", { run }));
      return operator.call("add", { run, items, by: "the library" });
    },
    close: release,
  };
}

/** A report of usage that may not have arrived is sent again. Counting it twice errs on the budget's side. */
function insistent(gate: Gate): Gate {
  return (request) =>
    gate(request).catch((error) => {
      if (request.route === "usage" && error instanceof Unreachable) return gate(request);
      throw error;
    });
}

function checkPrice({ price }: AttachOptions, metered: Briefing["metered"]): void {
  if (
    price !== undefined &&
    ![price?.input, price?.output, price?.cached ?? 0].every((rate) => Number.isFinite(rate) && rate >= 0)
  )
    throw new InputError(
      "`price` must be { input, output }, with `cached` if you like, in dollars for a million tokens",
    );
  if (!price && metered.includes("usd"))
    throw new InputError("the procedure limits usd, and your model is not known yet. Pass `price: { input, output }`.");
}
