import { randomUUID } from "node:crypto";
import { obstacleTo } from "../engine/item/people.js";
import { folderOf, hasEnded, type ItemState } from "../engine/item/state.js";
import { InputError } from "../protocol/errors.js";
import type { PersonAct } from "../protocol/events.js";
import { own } from "../protocol/json.js";
import type { Store } from "../store/store.js";
import type { Worktrees } from "../workspace/worktrees.js";
import type { Run } from "./run.js";

/** The care of a run's files that no agent's request asks for. */
export class RunFiles {
  constructor(
    private readonly worktrees: Worktrees,
    private readonly run: Run,
    private readonly store: Store,
    private readonly number: number,
  ) {
    run.events.on("commit", ({ entries }, letGo) => {
      for (const item of letGo) this.noteLeft(item).catch(console.error);
      const freed = letGo.some(({ worktree }) => worktree) || entries.some(({ event }) => event.type === "agent_left");
      if (freed) this.sweep().catch(console.error);
    });
  }

  /** Removes the worktrees of attempts that are over. */
  sweep(): Promise<void> {
    const { ledger } = this.run;
    return this.worktrees.sweep((id, key) => {
      if (!ledger.has(key)) return false;
      const { worktree, status, failure, lastHolder, attempt } = ledger.item(key);
      // One that is being made is not in the item's state yet.
      const current = worktree ? worktree.id === id : id.endsWith(`-${attempt}`);
      // A runner's host is still standing in the folder until it has said its last words.
      const occupied =
        Boolean(ledger.run.dispatch.runner?.pid) &&
        !ledger.run.halted &&
        ledger.agent(lastHolder ?? "")?.left === false;
      return current && ((!hasEnded(status) && !failure) || occupied);
    });
  }

  /** For `retry --from`: takes back what the item has done to a shared folder since that state. Throws if it can't. */
  async rewind(key: string, act: PersonAct & { act: "retry" }): Promise<void> {
    const { from, keepFiles } = act;
    if (from === undefined) return;
    await this.worktrees.idle();
    const item = this.run.ledger.item(key);
    const checkpoint = own(item.checkpoints, from);
    const obstacle = obstacleTo(item, act);
    if (obstacle) throw new InputError(obstacle);
    if (keepFiles && item.worktree)
      throw new InputError(`${key} works in a worktree, so --keep-files has no files to keep`);
    const refuse = (why: string): InputError =>
      new InputError(
        `the files of ${key} can't be put back: ${why}. Nothing was changed. To go back without them, add --keep-files.`,
      );
    if (keepFiles || (!checkpoint && !this.edited(item, from))) return;
    if (!checkpoint?.tree) throw refuse(`no checkpoint was kept in state "${from}"`);
    // Its next worktree starts from the checkpoint.
    if (item.worktree) return;

    const log = this.store.log(this.number, 0, -1, key);
    const since = log.findLast(({ event }) => event.type === "checkpoint_taken" && event.state === from)?.seq ?? 0;
    const until =
      item.left === null
        ? Number.MAX_SAFE_INTEGER
        : (log.findLast(({ event }) => /^(ended|released|waiting|delegated)$/.test(event.type))?.seq ?? 0);
    if (this.store.othersEdited(this.number, key, since, until))
      throw refuse("other items changed the same workspace meanwhile");
    const folder = folderOf(item);
    const base = item.left ?? (await this.worktrees.snapshot(folder));
    const conflicts = await this.worktrees.merge(folder, { id: randomUUID(), base, tree: checkpoint.tree });
    if (conflicts.length > 0) throw refuse(`${conflicts.join(", ")} changed again afterwards`);
    this.run.change((draft) =>
      draft.tell(key, { type: "record", event: { type: "files_left", tree: checkpoint.tree ?? "" } }),
    );
  }

  private edited({ position }: ItemState, state: string): boolean {
    return ["edit", "shell"].some((tool) =>
      own(position.calls, tool)?.some(({ seq }) => seq > (own(position.entered, state) ?? 0)),
    );
  }

  /** Later work in a shared folder must not be taken for this item's. */
  private async noteLeft(item: ItemState): Promise<void> {
    if (item.worktree || item.brood?.over === false || !Object.values(item.checkpoints).some(({ tree }) => tree))
      return;
    const tree = await this.worktrees.snapshot(folderOf(item), true);
    if (this.run.ledger.item(item.key).lease !== item.lease) return;
    this.run.change((draft) => draft.tell(item.key, { type: "record", event: { type: "files_left", tree } }));
  }
}
