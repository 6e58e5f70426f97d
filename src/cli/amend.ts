import { hash } from "node:crypto";
import { dirname, relative, resolve } from "node:path";
import { structuredPatch } from "diff";
import { demandSound, idleRules } from "../lint/index.js";
import { columnFaults, load } from "../load/prepare.js";
import { checkNeeds } from "../load/prerequisites.js";
import { formatDiagnostic, ProcedureError } from "../procedure/diagnostics.js";
import { metered } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import { resolveParams } from "../procedure/params.js";
import { compilePinned } from "../procedure/source.js";
import type { DryRun } from "../protocol/analysis.js";
import { InputError } from "../protocol/errors.js";
import type { Revision } from "../protocol/events.js";
import { stringify } from "../protocol/exact-json.js";
import { canonical, own } from "../protocol/json.js";
import type { RunDefinition } from "../protocol/operator.js";
import { rehearsalLines } from "../views/terminal/analysis.js";
import { connectAsPerson, type Printing, person, print, runMeant, type Subcommand, warn } from "./common.js";
import { wholeNumber } from "./flag-values.js";
import { PARAM } from "./flags.js";
import { procedureFile } from "./procedure-file.js";

type Edited = Omit<Revision, "catalog">;

interface AmendFlags extends Printing {
  file?: string;
  param?: string[];
  dryRun?: boolean;
  limit?: number;
  expect?: string;
}

const REHEARSED = 1000;

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--file <file>", "the procedure, if it is not the file that the run began with")
      .option(...PARAM)
      .option("--dry-run", "change nothing, and show which recorded decisions would have gone otherwise")
      .option("--limit <n>", `with --dry-run: how many items to try it on (default: ${REHEARSED})`, wholeNumber(1))
      .option("--expect <digest>", "only if the procedure is still the one that --dry-run gave this digest for"),
  action: amend,
};

async function amend(name: string | undefined, flags: AmendFlags): Promise<void> {
  if (flags.limit !== undefined && !flags.dryRun) throw new InputError("--limit goes with --dry-run");
  const operator = connectAsPerson();
  const before = await operator.call("definition", { run: await runMeant(operator, name) });
  const { run, workspace, judge, observe } = before;
  const { env } = process;
  const { procedure, definition } = edited(before, flags);
  const changes = differences(before, definition);
  const digest = hash("sha256", stringify([before.revision, definition])).slice(0, 10);
  if (digest !== (flags.expect ?? digest))
    throw new InputError(
      "the procedure or the run has changed since that dry run, so nothing was amended. Try it again.",
    );
  const dryRun: DryRun = { revision: before.revision, edits: changes, digest };
  if (changes.length === 0) {
    for (const { openapi } of Object.values(procedure.servers))
      if (openapi !== undefined)
        warn(`an edit to ${openapi} alone is no amendment. After \`pawl daemon stop\`, the run reads that file again`);
    return print(
      flags,
      flags.dryRun ? dryRun : { revision: before.revision },
      `Nothing differs from revision ${before.revision}, which run ${run} follows.`,
    );
  }
  demandSound(procedure, undefined, definition.params);
  const columns = await operator.call("columns", { run });
  const faults = columnFaults(
    procedure,
    columns ? [{ key: "", data: Object.fromEntries(columns.map((name) => [name, null])) }] : [],
  );
  if (faults.length > 0) throw new ProcedureError(faults);
  await checkNeeds(procedure, { judge, judgeOption: "--judge when you start a run", workspace, env, observe });
  const { metered: limited } = await operator.call("dispatch", { run });
  const { tokens, usd } = (await operator.call("status", { run })).spent;
  for (const limit of metered(procedure).filter((limit) => !limited.includes(limit) && { tokens, usd }[limit] === 0))
    warn(`the procedure now limits ${limit}, and this run's agent has reported none so far`);
  for (const finding of idleRules(procedure)) warn(formatDiagnostic(finding));

  if (flags.dryRun) {
    const rehearsal = await operator.page("rehearse", { run, definition, limit: flags.limit ?? REHEARSED });
    const lines = [
      ...changes,
      "",
      ...rehearsalLines(rehearsal),
      "",
      "Nothing has changed. To amend the run, give the command again without --dry-run.",
    ];
    return print(flags, { ...dryRun, rehearsal }, lines.join("\n"));
  }
  const { revision } = await operator.call("amend", { run, from: before.revision, definition, env, by: person() });
  const { status, counts } = await operator.call("status", { run });
  const next = [
    counts.failed > 0 && `To try its ${counts.failed} failed items again: pawl retry --failed --run ${run}`,
    status === "incomplete" && `To carry on: pawl resume ${run}`,
  ];
  if (flags.json) console.error(changes.join("\n"));
  const lines = [...changes, "", `Run ${run} now follows revision ${revision}.`, ...next.filter(Boolean)];
  print(flags, { revision }, lines.join("\n"));
}

function edited(
  before: RunDefinition,
  flags: { file?: string; param?: string[] },
): { procedure: Procedure; definition: Edited } {
  const { workspace, source } = before;
  const file = flags.file === undefined ? before.sources[0] : resolve(procedureFile(flags.file));
  if (file === undefined)
    throw new InputError(
      "this run was started with --do, so it has no file to read again. Write one with `pawl init`, and pass --file.",
    );
  // A link's real folder may not be the one that the procedure's paths start from.
  const path = flags.file === undefined && dirname(file) !== before.directory ? resolve(workspace, source.name) : file;
  const { procedure, pinned } = load({
    procedure: { file: relative(workspace, path) },
    workspace,
    flags: source.flags,
  });
  // A param that was left at its default takes the new default.
  const defaults = compilePinned(source).params;
  const set = Object.entries(before.params).filter(
    ([name, value]) =>
      own(procedure.params, name) !== undefined && canonical(value) !== canonical(own(defaults, name) ?? null),
  );
  const params = resolveParams({ ...procedure.params, ...Object.fromEntries(set) }, flags.param ?? []);
  return {
    procedure,
    definition: { source: pinned.source, directory: pinned.directory, sources: pinned.sources, params },
  };
}

/** As a patch, and then the params. */
function differences(before: Edited, after: Edited): string[] {
  const names = Object.keys({ ...before.source.includes, ...after.source.includes });
  const files = [
    [after.source.name, before.source.text, after.source.text] as const,
    ...names.map(
      (name) => [name, own(before.source.includes, name) ?? "", own(after.source.includes, name) ?? ""] as const,
    ),
  ];
  const patches = files.flatMap(([name, old, now]) =>
    structuredPatch(name, name, old, now, "", "", { context: 2 }).hunks.flatMap(({ newStart, lines }) => [
      `${name}:${newStart}`,
      ...lines,
    ]),
  );
  const params = Object.keys({ ...before.params, ...after.params }).flatMap((name) => {
    const [old, now] = [before, after].map(({ params }) => stringify(own(params, name) ?? null));
    return old === now ? [] : `param ${name}: ${old} → ${now}`;
  });
  const moved = before.directory === after.directory ? [] : [`folder: ${before.directory} → ${after.directory}`];
  return [...patches, ...params, ...moved];
}
