import { listed } from "../../engine/messages/clip.js";
import type { Changed, Rehearsal, RuleCost, Why } from "../../protocol/analysis.js";
import { DIFFERENCES, placeOf, recoveryOf } from "../../protocol/analysis-words.js";
import { stringify } from "../../protocol/exact-json.js";
import { ruleText } from "./causes.js";
import { itemCommand } from "./remedies.js";
import { table } from "./table.js";
import { counted, facts, oneLine } from "./text.js";

/** The cost of rules, a refusal's why and a rehearsal, for a terminal. */

const KEYS_SHOWN = 3;

export function rulesText(costs: readonly RuleCost[]): string {
  const fired = costs.filter(({ refusals }) => refusals > 0);
  const priced = costs.some(({ usd }) => usd > 0);
  const rows = fired.map((cost) => [
    String(cost.refusals),
    recoveryOf(cost),
    String(cost.requests),
    priced ? `$${cost.usd.toFixed(cost.usd < 0.1 ? 4 : 2)}` : cost.tokens.toLocaleString("en-US"),
    `${ruleText(cost)}${cost.revision ? `, until revision ${cost.revision}` : ""}`,
  ]);
  const noted = (notice: RuleCost["notice"], heading: string): string[] => {
    const rules = costs.filter((cost) => cost.notice === notice);
    return rules.length === 0 ? [] : ["", heading, ...rules.map((rule) => `  ${oneLine(ruleText(rule))}`)];
  };
  return [
    rows.length === 0
      ? "Nothing has been refused."
      : table([["refused", "recovered", "requests", priced ? "about" : "tokens, about", "rule"], ...rows]),
    ...noted("nobody gets past", "Nobody has got past:"),
    ...noted("never fires", "These have never fired:"),
    ...noted("never reached", "No item has got past these, or been refused by them:"),
  ].join("\n");
}

export function whyText(run: string, why: Why): string {
  const { key, seq, state, attempt, revision, tried, cause, detail, rule, values, said, refusals } = why;
  const when = [attempt > 1 && `attempt ${attempt}`, revision > 1 && `revision ${revision}`, `event ${seq}`];
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length === 0 ? [] : ["", heading, ...lines.map((line) => `  ${line.replace(/(?!\t)\p{Cc}/gu, " ")}`)];
  const width = String((rule?.line ?? 0) + (rule?.lines.length ?? 0)).length;
  const numbered = rule?.lines.map((line, i) => `${String((rule.line ?? 0) + i).padStart(width)} | ${line}`) ?? [];
  const others = refusals.filter((other) => other !== seq);
  return [
    `Pawl refused ${oneLine(tried.name)} for ${oneLine(key)} in state "${state}" (${when.filter(Boolean).join(", ")}).`,
    ...facts([
      ["with", Object.keys(tried.input ?? {}).length > 0 && oneLine(stringify(tried.input), 1000)],
      ["cause", cause],
    ]),
    ...section(`The rule, at ${rule && placeOf(rule)}:`, numbered),
    ...section(
      "What it saw:",
      values.map(({ source, value, problem }) => `${source}  →  ${value ?? `(${problem})`}`),
    ),
    ...section("What the agent was shown:", detail?.split(/\r?\n/) ?? []),
    ...section(
      "The agent said before:",
      said.before.map((text) => oneLine(text)),
    ),
    ...section(
      "The agent said after:",
      said.after.map((text) => oneLine(text)),
    ),
    "",
    `To keep it as a scenario: ${itemCommand("why", key, run, ` --seq ${seq} --save`)}`,
    ...(others.length > 0 ? [`For its other refusals, pass --seq with one of: ${others.join(", ")}`] : []),
  ].join("\n");
}

export function rehearsalLines({ items, started, decisions, changed }: Rehearsal): string[] {
  const scope = `${counted(decisions, "recorded decision")} of ${counted(items, "item")}`;
  const left = started > items ? ` That is not all ${started} that have started: --limit takes more.` : "";
  const lines = [`Tried on ${scope}${changed.length === 0 ? ", it would have changed none" : ""}.${left}`];
  for (const [i, group] of changed.entries()) {
    if (group.difference !== changed[i - 1]?.difference) lines.push("", `${DIFFERENCES[group.difference]}:`);
    lines.push(...changedLines(group).map((line) => `  ${line}`));
  }
  return lines;
}

function changedLines({ count: size, tried, state, rule, keys, sample }: Changed): string[] {
  return [
    `${size} × ${oneLine(tried)} in state "${state}"`,
    ...facts([
      ["rule", rule && ruleText(rule)],
      ["items", listed(keys, KEYS_SHOWN)],
      ["sample", `${sample.key}: ${sample.cause}`],
    ]),
  ];
}
