import { evolve } from "../engine/item/evolve.js";
import { obstacleTo } from "../engine/item/people.js";
import { type ItemState, newItem, resultOf } from "../engine/item/state.js";
import { clip } from "../engine/messages/clip.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { Change, ItemEvent, Stamped } from "../protocol/events.js";
import { stringify } from "../protocol/exact-json.js";
import type { LogEntry } from "../protocol/operator.js";
import type { Asking, ItemView } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import { actionOf, pendingOf } from "../runtime/waits.js";
import type { Store } from "../store/store.js";
import { itemTotals } from "../store/totals.js";
import { filesIn } from "./attempt-files.js";
import { treeOf } from "./run.js";
import { pretty, timeline } from "./timeline.js";

const CHILDREN_MAX = 500;
const EVIDENCE_MAX = 30;
const DIFF_MAX = 200_000;

/** Items as the log has them up to the event `seq`. It reads past the repository, whose cache is for the agents. */
export class ItemViews {
  constructor(
    private readonly store: Store,
    private readonly session: Session,
    private readonly seq = Infinity,
  ) {}

  /** Of more than `stepsMax` steps, those in the middle are left out. */
  view(key: string, stepsMax = Infinity): ItemView {
    const { item, log } = this.read(key);
    const { repository } = this.session;
    const all = timeline(log);
    const steps = all.filter((step, i) => step.firstBad || i < stepsMax / 2 || i >= all.length - stepsMax / 2);
    const find = (child: string): ItemState | undefined => (repository.has(child) ? this.read(child).item : undefined);
    return {
      ...resultOf(item),
      position: itemTotals(this.store, this.session.record.number, key)?.position ?? 0,
      data: repository.secrets.hide(item.data),
      parent: item.origin?.parent ?? null,
      state: item.attempt > 0 ? item.position.state : null,
      attempt: item.attempt,
      spent: spentIn(log),
      steps: repository.secrets.hide(steps),
      omitted: all.length - steps.length,
      plan: item.childGroup && treeOf(item, find, CHILDREN_MAX),
      hasChanges: changeIn(log) !== undefined,
      asking: askingOf(item, log),
      acts: (["retry", "skip"] as const).filter((act) => !obstacleTo(item, { act })),
    };
  }

  asking(key: string): Asking | null {
    const { item, log } = this.read(key);
    return askingOf(item, log);
  }

  /** As a patch. */
  async changes(key: string): Promise<string> {
    const change = changeIn(this.read(key).log);
    if (!change) return "";
    const patch = await this.session.worktrees
      .diff(change)
      .catch((error) => `The snapshots can't be read: ${messageOf(error)}`);
    return clip(this.session.repository.secrets.hide(patch), DIFF_MAX);
  }

  private read(key: string): { item: ItemState; log: LogEntry[] } {
    const { number } = this.session.record;
    const pinned = this.store.item(number, key);
    if (!pinned) throw new InputError(`this run has no item "${key}"`);
    const log = this.store.log(number, 0, -1, key).filter(({ seq }) => seq <= this.seq);
    return { item: log.reduce((item, { event }) => evolve(item, event as Stamped<ItemEvent>), newItem(pinned)), log };
  }
}

/** Over all attempts. The item's own counters start again whenever a person answers. */
function spentIn(log: readonly LogEntry[]): ItemView["spent"] {
  const spent = {
    calls: 0,
    tokens: 0,
    usd: 0,
    minutes: ((log.at(-1)?.event.at ?? 0) - (log[0]?.event.at ?? 0)) / 60_000,
  };
  for (const { event } of log) {
    if (event.type === "call_admitted") spent.calls++;
    if (event.type === "used")
      Object.assign(spent, { tokens: spent.tokens + event.tokens, usd: spent.usd + event.usd });
  }
  return spent;
}

function changeIn(log: readonly LogEntry[]): Change | undefined {
  const { base, tree } = filesIn(log);
  return base && tree && base !== tree ? { id: "", base, tree } : undefined;
}

function askingOf(item: ItemState, log: readonly LogEntry[]): Asking | null {
  const { key, status, wait, position, history, commands } = item;
  const asked = log.findLast(({ event }) => event.type === "waiting");
  if (status !== "waiting" || !wait || !asked) return null;
  const action = actionOf(item);
  const calls = Object.entries(position.calls).flatMap(([name, all]) => all.map((call) => ({ name, ...call })));
  const evidence = [
    ...calls.sort((a, b) => a.seq - b.seq).map(({ name, args, result }) => ({ name, args: stringify(args), result })),
    ...Object.entries(commands.ran).map(([name, result]) => ({ name: `ran.${name}`, args: "", result })),
  ];
  return {
    key,
    state: position.state,
    wait,
    seq: asked.seq,
    at: asked.event.at,
    action: !action
      ? null
      : "tool" in action
        ? { name: action.tool, args: action.args }
        : { name: `on ${action.on}`, args: action.data },
    approval: pendingOf(item),
    evidence: evidence
      .slice(-EVIDENCE_MAX)
      .map(({ name, args, result }) => ({ name, args: clip(args, 300), result: pretty(result) })),
    claims: [
      ...Object.entries(position.data).map(([name, data]) => ({ name: `on ${name}`, text: pretty(data) })),
      ...history.filter(({ kind }) => kind === "note").map(({ text }) => ({ name: "note", text: pretty(text) })),
    ],
  };
}
