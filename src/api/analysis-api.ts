import { compilePinned } from "../procedure/source.js";
import { capture } from "../process/spawn.js";
import type { AnalysisApi } from "../protocol/analysis.js";
import { InputError } from "../protocol/errors.js";
import { parseExact } from "../protocol/exact-json.js";
import type { RunTotals } from "../protocol/page.js";
import { shipped } from "../protocol/shipped.js";
import { demandAmendable } from "../runtime/amend.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { FailureGroups } from "../views/analysis/causes.js";
import { History } from "../views/analysis/history.js";
import { rehearseRun } from "../views/analysis/rehearsal.js";
import { RuleCosts } from "../views/analysis/rule-costs.js";
import { scenarioOf } from "../views/analysis/scenario.js";
import { why } from "../views/analysis/why.js";
import type { PageHandlers } from "./page-api.js";
import type { OperatorHandlers } from "./routes.js";

/** The routes for the morning after: causes, the cost of rules, one refusal's why, and trying an amendment. */

const GROUPED_MAX = 5000;
const KEYS_SHOWN = 20;
const COMMAND_SECONDS = 600;

export function analysisApi(
  sessions: Sessions,
  operator: OperatorHandlers,
  totalsOf: (run: string) => Promise<RunTotals>,
): Pick<PageHandlers, keyof AnalysisApi> {
  const kept = new WeakMap<Session, { history: History; failures: FailureGroups; rules: RuleCosts }>();
  const of = (run: string): NonNullable<ReturnType<typeof kept.get>> => {
    const session = sessions.named(run);
    const known = kept.get(session);
    if (known) return known;
    const history = new History(sessions.store, session, () => totalsOf(session.record.id));
    const views = { history, failures: new FailureGroups(history), rules: new RuleCosts(history) };
    kept.set(session, views);
    return views;
  };

  /** The page's buttons give the very commands that a person would, so both read and check the files in one way. */
  const pawl = async <Reply>(run: string, words: (id: string) => string[]): Promise<Reply> => {
    const { record, environment } = sessions.named(run);
    const { PAWL_TOKEN: _, ...env } = environment.env;
    const [command = "", ...rest] = words(record.id);
    const { exit, stdout, stderr } = await capture(
      [process.execPath, shipped("dist/cli/main.js"), command, "--json", ...rest],
      { cwd: sessions.home, env: { ...env, PAWL_HOME: sessions.home }, seconds: COMMAND_SECONDS },
    );
    if (exit !== 0) throw new InputError(stderr.trim().replace(/^pawl: /, "") || `\`pawl ${command}\` did not finish`);
    return parseExact(stdout.toString());
  };

  return {
    async causes({ run }) {
      const causes = await of(run).failures.causes(GROUPED_MAX);
      return {
        causes: causes.map((cause) => ({ ...cause, keys: cause.keys.slice(0, KEYS_SHOWN) })),
        grouped: causes.reduce((sum, { count }) => sum + count, 0),
      };
    },
    async retryCause({ run, cause, text, runs, by = "the operator" }, caller) {
      const causes = await of(run).failures.causes(GROUPED_MAX);
      const keys = causes.find(({ id }) => id === cause)?.keys;
      if (!keys)
        throw new InputError(
          `no failed item has the cause ${cause} now, so nothing was changed. \`pawl status\` lists the causes.`,
        );
      return operator.retryFailed({ run, keys, text, runs, by }, caller);
    },
    rules: ({ run }) => of(run).rules.list(),
    why: ({ run, key, seq }) => why(of(run).history, key, seq),
    scenario: ({ run, key, seq }) => scenarioOf(of(run).history, key, seq),
    rehearse({ run, definition: { source, params }, limit }) {
      const { history } = of(run);
      const procedure = compilePinned(source);
      demandAmendable(history.session.procedure, procedure);
      return rehearseRun(history, { ...history.session.run.config, procedure, params }, limit);
    },
    saveScenario: ({ run, key, seq }) =>
      pawl(run, (id) => ["why", "--run", id, "--seq", String(seq), "--save", "--", key]),
    dryRun: ({ run }) => pawl(run, (id) => ["amend", id, "--dry-run"]),
    applyAmendment: ({ run, digest }) => pawl(run, (id) => ["amend", id, "--expect", digest]),
  };
}
