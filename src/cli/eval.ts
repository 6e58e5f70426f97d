import { existsSync, readFileSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError, Option } from "commander";
import { evaluate } from "../eval/evaluate.js";
import { EvalFolder } from "../eval/folder.js";
import { type Labels, readLabels, unlabelled } from "../eval/labels.js";
import { CONDITIONS, type Condition } from "../eval/names.js";
import { plots } from "../eval/plots.js";
import { changesSince, readEarlier } from "../eval/regression.js";
import { reportOf } from "../eval/report.js";
import { stepsOf } from "../eval/rubric.js";
import { experimentOf } from "../eval/sop-bench/experiment.js";
import { Subject } from "../eval/subject.js";
import { tables } from "../eval/tables.js";
import { decodeText } from "../items/decode.js";
import { allowedIn } from "../lint/tools.js";
import type { Prepared } from "../load/prepare.js";
import { checkRun } from "../open/index.js";
import { YamlFile } from "../procedure/document.js";
import { everAllowed, needsOf } from "../procedure/family.js";
import { isInside, normalizePath } from "../procedure/paths.js";
import { validate } from "../procedure/validate.js";
import { InputError } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import { stringify } from "../protocol/exact-json.js";
import { suggest } from "../protocol/suggest.js";
import { driverFor } from "../runner/drivers.js";
import { sha256 } from "../store/chain.js";
import { connect, connectAsPerson, type Printing, print, type Subcommand } from "./common.js";
import { decimal, jobCount, wholeNumber } from "./flag-values.js";
import { agentOptions, PARAM } from "./flags.js";
import { type LaunchFlags, launchOf, shareBaseUrl } from "./launch.js";
import { type OpenFlags, requestOf } from "./open.js";
import { stopOnSignals } from "./signals.js";

export interface EvalFlags extends OpenFlags, LaunchFlags, Printing {
  labels?: string;
  sopBench?: string;
  python?: string;
  conditions: Condition[];
  seeds: number;
  skip?: number;
  maxCalls?: number;
  maxUsd?: number;
  maxTokens?: number;
  approve?: boolean;
  against?: string;
  out: string;
}

/** By default, an item with no gates may take this many times the calls that it needs. */
const CALLS_SLACK = 5;

export const subcommand: Subcommand = {
  flags: (command) =>
    agentOptions(command)
      .option("--labels <file>", "a table of each item's key and its right outputs")
      .option("--sop-bench <folder>", "a SOP-Bench task, in place of the items, the labels and the servers")
      .option("--python <program>", "with --sop-bench: the Python that runs the task's tools; python3 by default")
      .addOption(
        new Option("--conditions <list>", `all, or some of ${CONDITIONS.join(", ")}`)
          .argParser(conditions)
          .default(["remind-loop", "item-loop", "pawl"], "remind-loop,item-loop,pawl"),
      )
      .option("--seeds <n>", "trials of each condition, each in an order of its own", wholeNumber(1, 1000), 1)
      .option("--items <file>", "the items: a table, JSON, or one on each line")
      .option("--skip <n>", "leave out the first n items", wholeNumber(0))
      .option("--limit <n>", "take only n items", wholeNumber(1))
      .option(...PARAM)
      .option("--base-url <url>", "the address of the model's server")
      .option("--judge <provider/model>", "the model for judge checks")
      .option("--fresh <n>", "for pawl and gates-only: items for each context; 1 by default, 0 for one", wholeNumber(0))
      .option("--jobs <n>", "how many contexts of a trial work at once; 1 by default", jobCount)
      .option("--context-tokens <n>", "go on in a fresh context past this size; 0 for never", wholeNumber(0))
      .option("--max-calls <n>", "for each item, with no gates; by default 5 times what it needs", wholeNumber(1))
      .option("--max-usd <dollars>", "stop once all the trials together have cost this", decimal(Infinity))
      .option("--max-tokens <n>", "stop once they have used this many tokens", wholeNumber(1))
      .option("--approve", "give every approval that the procedure asks for")
      .option("--against <report.json>", "exit 1 if a score is clearly lower than in this report")
      .option("--out <folder>", "for the trials, the report and the plots", "pawl-eval"),
  action: evalCommand,
};

async function evalCommand(file: string | undefined, flags: EvalFlags, hostArgs: string[]): Promise<number> {
  if ((flags.labels === undefined) === (flags.sopBench === undefined))
    throw new InputError("give either --labels FILE, with the right output for each item, or --sop-bench FOLDER");
  const operator = flags.approve ? connectAsPerson() : connect();
  const launch = launchOf(flags, hostArgs);
  const { procedure, definition, items, labels, sop } = await load(file, flags, launch);
  const needs = needsOf(procedure);
  shareBaseUrl(launch, needs.agents, definition.judge);
  const chosen = items.slice(flags.skip).slice(0, flags.limit);
  if (chosen.length === 0) throw new InputError(`--skip ${flags.skip} leaves none of the ${items.length} items`);
  const subject = new Subject(procedure, definition, unlabelled(chosen, labels, procedure), sop);
  keepLabelsAway(subject, [flags.labels, flags.sopBench, flags.against, flags.out]);
  const { conditions, seeds, maxUsd: usd, maxTokens: tokens } = flags;
  const keys = chosen.map(({ key }) => key);
  const earlier = flags.against === undefined ? undefined : readEarlier(flags.against, conditions, keys);

  const driver = await driverFor(launch, needs, operator.home, process.env);
  if (usd !== undefined && !driver.priced)
    throw new InputError(
      `${launch.agent} doesn't report cost and is not in the price list, so --max-usd needs --price IN,OUT. Or pass --max-tokens.`,
    );
  const settings = {
    fresh: flags.fresh ?? 1,
    contextTokens: flags.contextTokens ?? driver.contextTokens,
    approve: flags.approve ?? false,
  };
  const maxCalls = flags.maxCalls ?? CALLS_SLACK * (callsNeeded(subject) + 1);
  const folder = new EvalFolder(flags.out);
  folder.pin({
    procedure: digest([definition.source.text, definition.source.includes, definition.params]),
    "list of items": digest(subject.items),
    agent: [launch.agent, ...launch.args],
    "--escalate": launch.escalate ?? null,
    "--no-steer": launch.steer ?? null,
    ...(launch.effort && { "--effort": launch.effort }),
    ...(launch.images && { "--images": true }),
    "--price": launch.price ?? null,
    "--fresh": settings.fresh,
    "--context-tokens": settings.contextTokens,
    "--approve": settings.approve,
    "--max-calls": maxCalls,
  });

  if (flags.labels !== undefined && procedure.contracts.some(({ irreversible }) => irreversible))
    console.error(
      "Every trial makes the procedure's irreversible calls again. Its servers should be copies for testing.",
    );
  const stop = stopOnSignals();
  const cap = { usd, tokens };
  const capped = (["usd", "tokens"] as const).filter((unit) => cap[unit] !== undefined);
  const harness = { operator, driver, launch, ...settings, metered: capped, env: process.env, say: console.error };
  const evaluation = await evaluate(subject, { conditions, seeds, maxCalls, cap }, harness, folder, stop.signal);

  const report = reportOf(subject, labels, launch.agent, evaluation);
  const changes = earlier && changesSince(earlier, report);
  const whole = { ...report, ...(changes && { against: changes }) };
  const written = Object.entries({ "report.json": stringify(whole, 2), ...plots(report) }).map(([name, text]) =>
    folder.write(name, text),
  );
  const unfinished = report.stopped ? `\nIt is unfinished: ${report.stopped}. The same command carries on.` : "";
  print(flags, whole, `${tables(report, changes)}\n\nWrote ${written.join(", ")}.${unfinished}`);
  if (report.stopped) return 3;
  return changes?.some(({ regressed }) => regressed.length > 0) ? 1 : 0;
}

async function load(
  file: string | undefined,
  flags: EvalFlags,
  launch: Launch,
): Promise<Prepared & { labels: Labels; sop?: string }> {
  if (flags.sopBench === undefined) {
    const prepared = await checkRun(requestOf(file, flags, launch));
    return { ...prepared, labels: await readLabels(flags.labels ?? "", prepared.procedure, process.cwd()) };
  }
  if (flags.items !== undefined)
    throw new InputError("--sop-bench brings its own items. Choose among them with --skip and --limit.");
  const own = file === undefined ? undefined : { file, text: guardsIn(file) };
  const { procedure, items, ...task } = await experimentOf(flags.sopBench, { ...flags, own, say: console.error });
  const folder = new EvalFolder(flags.out);
  const written = folder.write("procedure.yaml", procedure);
  const prepared = await checkRun(requestOf(written, { ...flags, items: folder.write("items.json", items) }, launch));
  return { ...prepared, ...task };
}

function guardsIn(file: string): string {
  if (!existsSync(file)) throw new InputError(`${file} does not exist`);
  const text = decodeText(readFileSync(file), file);
  const yaml = new YamlFile(file, text);
  validate(yaml);
  yaml.throwIfAny();
  return text;
}

/** Where the procedure demands no call before its decision, the agent may need each tool that it names. */
function callsNeeded({ procedure, rubric }: Subject): number {
  const allowed = allowedIn(procedure);
  return stepsOf(rubric).length || new Set(allowed.filter((tool) => !rubric.decisions.includes(tool))).size;
}

/** Reports quote labels too. */
function keepLabelsAway({ procedure, definition }: Subject, paths: Array<string | undefined>): void {
  const tool = ["read", "search", "shell"].find((name) => everAllowed(procedure, name));
  const real = (path: string): string => normalizePath(existsSync(path) ? realpathSync(path) : resolve(path));
  const exposed = paths.find((path) => path !== undefined && isInside(real(path), normalizePath(definition.workspace)));
  if (tool && exposed)
    throw new InputError(
      `the procedure allows ${tool}, so the agent could find labels in ${exposed}. Keep that outside ${definition.workspace}.`,
    );
}

function digest(value: unknown): string {
  return sha256(stringify(value));
}

function conditions(text: string): Condition[] {
  if (text === "all") return [...CONDITIONS];
  const names = text.split(",").map((name) => name.trim());
  const unknown = names.find((name) => !CONDITIONS.some((condition) => condition === name));
  if (unknown !== undefined)
    throw new InvalidArgumentError(`"${unknown}" is no condition: ${suggest(unknown, [...CONDITIONS])}`);
  return [...new Set(names)] as Condition[];
}
