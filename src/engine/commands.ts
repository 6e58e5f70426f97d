import type { Procedure } from "../procedure/model.js";
import type { Usage } from "../protocol/agent.js";
import type { Actor, Dispatch, HaltCode, ItemEvent, PersonAct, Revision, Site } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { RunConfig } from "./config.js";
import type { Verdict } from "./item/refuse.js";
import { type AnswerSheet, type Need, untilBlocked } from "./jobs.js";
import { endLease, endLeases, type Unreported } from "./run/leases.js";
import { abort, addItems, amend, clockJumped, detach, halt, recover, resume, tick } from "./run/lifecycle.js";
import { type Changes, type RunRepository, Transaction } from "./run/transaction.js";
import { endTurn } from "./run/turns.js";

/** Every input to a run other than an agent's request, which goes to `step`. Nothing else changes a run. */
export type Command = PersonCommand | RunnerCommand | DaemonCommand | WorkerCommand;

type PersonCommand =
  /** `wait` is the id of the wait that the person was shown. */
  | ({ type: "act"; key: string; act: PersonAct; wait?: string } & Actor)
  | { type: "add"; items: readonly Item[]; by: string }
  /** It is decided under the amended procedure. */
  | { type: "amend"; by: string; definition: Revision; before: Procedure }
  | { type: "abort"; by: string }
  | { type: "resume"; dispatch: Dispatch }
  | { type: "end_turn"; agent: string }
  | { type: "move_workspace"; workspace: string };

type RunnerCommand =
  /** The runner is done. If it leaves work that an agent could do, `reason` is why. */
  | { type: "detach"; code?: HaltCode; reason: string }
  /** Its process has died, at some unknown time. */
  | { type: "runner_lost" }
  /** A replayed log says which item each move was for. */
  | { type: "assign"; key: string; agent: string };

type DaemonCommand =
  /** Time passes for an agent that says nothing. */
  | { type: "tick" }
  /** What an item waits for may be over, with no word from anybody. */
  | { type: "review"; key: string }
  | { type: "clock_jumped"; ms: number }
  /** The daemon has restarted, and the calls that it was carrying out died with it. */
  | { type: "recover" }
  /** A judge has spent this. */
  | { type: "spend"; usage: Usage & { model?: string } }
  /** Something has been done to an item's files. */
  | { type: "record_files"; key: string; event: ItemEvent & { type: `files_${string}` } };

type WorkerCommand =
  | { type: "place_agent"; agent: string; site: Site }
  /** `how` is "lost" unless its worker gave the lease back. */
  | { type: "end_lease"; agent: string; how: "lost" | "interrupted"; unreported?: readonly Unreported[] }
  /** A new coordinator has taken over, and the jobs that the holders were waiting for are gone. */
  | { type: "end_leases" };

export type Execution = { changes: Changes; sheet: AnswerSheet } & ({ verdict: Verdict } | { need: Need });

/** Decides a command. The caller stores `changes`. With `need`, it carries out the job and calls again with the answer. */
export function execute(
  config: RunConfig,
  repository: RunRepository,
  command: Command,
  now: number,
  sheet?: AnswerSheet,
): Execution {
  const tx = new Transaction(config, repository, now, sheet);
  const outcome = untilBlocked(() => ({ verdict: apply(tx, command) ?? { ok: true } }));
  return { changes: tx, sheet: tx.sheet, ...outcome };
}

function apply(tx: Transaction, command: Command): Verdict | undefined {
  switch (command.type) {
    case "act":
      return tx.dispatch(command.key, { ...command, type: "person" });
    case "add":
      return void addItems(tx, command.items, command.by);
    case "amend":
      return amend(tx, command.by, command.definition, command.before);
    case "review":
      return tx.dispatch(command.key, command);
    case "abort":
      return abort(tx, command.by);
    case "resume":
      return void resume(tx, command.dispatch);
    case "end_turn":
      return void endTurn(tx, command.agent);
    case "move_workspace":
      return void tx.emit({ type: "workspace_moved", workspace: command.workspace });
    case "detach":
      return void detach(tx, command.code ?? "detached", command.reason);
    case "runner_lost":
      return void halt(tx, "runner_lost", "its runner is gone");
    case "assign":
      return void tx.claim(command.key, command.agent);
    case "tick":
      return void tick(tx);
    case "clock_jumped":
      return void clockJumped(tx, command.ms);
    case "recover":
      return void recover(tx);
    case "spend":
      return void tx.emit({ type: "run_used", ...command.usage });
    case "record_files":
      return tx.dispatch(command.key, { type: "record", event: command.event });
    case "place_agent":
      return void tx.emit({ type: "agent_placed", agent: command.agent, site: command.site });
    case "end_lease":
      return void endLease(tx, command.agent, command.how, command.unreported);
    case "end_leases":
      return void endLeases(tx);
    default:
      throw new Error(`unhandled command: ${JSON.stringify(command satisfies never)}`);
  }
}
