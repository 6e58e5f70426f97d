import { demandSound } from "../authoring/check/index.js";
import { quickProcedure } from "../procedure/quick.js";
import { InputError } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import type { ModelChoice } from "../protocol/operator.js";
import { checkNeeds } from "../runner/needs.js";
import { type Plan, type Prepared, prepare } from "../runner/prepare.js";
import { DEFAULT_FILE, procedureFile } from "./procedure-file.js";

/** What `run` and `start` share: from a command line to all that a run pins. */

export interface OpenFlags {
  items?: string;
  do?: string;
  until?: string;
  param?: string[];
  judge?: string;
  baseUrl?: string;
  notify?: string;
  observe?: boolean;
}

export { DEFAULT_FILE };

export async function prepareRun(file: string | undefined, flags: OpenFlags, launch?: Launch): Promise<Prepared> {
  const plan = {
    procedure: procedureOf(file, flags),
    items: flags.items,
    params: flags.param,
    workspace: process.cwd(),
    env: process.env,
  };
  const { procedure, definition, items } = await prepare(plan);
  demandSound(procedure, items, definition.params);
  const model = flags.judge ?? (process.env.PAWL_JUDGE || (launch?.agent.includes("/") ? launch.agent : undefined));
  // --base-url belongs to the agent's provider, if the agent has one.
  const sameServer = !launch?.agent.includes("/") || launch.agent.split("/")[0] === model?.split("/")[0];
  const judge: ModelChoice | undefined =
    model === undefined ? undefined : { model, baseUrl: sameServer ? flags.baseUrl : undefined };
  const means = { judge, judgeOption: "--judge PROVIDER/MODEL", workspace: definition.workspace, env: process.env };
  await checkNeeds(procedure, { ...means, observe: flags.observe });
  if (flags.observe)
    console.error("With --observe, nothing is refused: every call runs, irreversible ones too, with no approval.");
  return { procedure, items, definition: { ...definition, judge, notify: flags.notify, observe: flags.observe } };
}

function procedureOf(file: string | undefined, { items, do: task, until }: OpenFlags): Plan["procedure"] {
  if (task === undefined && until === undefined) {
    return { file: procedureFile(file, ", or pass --items FILE --do TEXT --until COMMAND") };
  }
  if (file !== undefined)
    throw new InputError(`--do and --until stand in for a procedure file, so they can't go with ${file}`);
  if (!task?.trim()) throw new InputError("--until needs --do, which says what the agent is to do");
  return { name: "(--do and --until)", text: quickProcedure({ items, do: task, until }) };
}
