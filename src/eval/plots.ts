import type { Measure, Report } from "./report.js";
import { percent } from "./tables.js";

/** A report as SVG files that need no script, font or style sheet. */

const WIDTH = 720;
const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** Okabe and Ito's colours, which stay apart for colour-blind readers. */
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442", "#000000"];
const BARS: Array<[Measure, string]> = [
  ["faithful", "faithful"],
  ["correct", "correct"],
  ["good", "both"],
];

export function plots(report: Report): Record<string, string> {
  return report.conditions.length > 0 ? { "scores.svg": scores(report), "windows.svg": windows(report) } : {};
}

/** Three bars for each condition, with their intervals. */
function scores({ conditions, commonest, ...report }: Report): string {
  const [top, band] = [64, 56];
  const bottom = top + band * conditions.length;
  const x = (share: number): number => 110 + share * (WIDTH - 150);
  const rows = conditions.flatMap((summary, row) => [
    text(x(0) - 8, top + row * band + 30, summary.condition, "end"),
    ...BARS.flatMap(([measure], index) => {
      const { value, low, high } = summary[measure];
      const y = top + row * band + 6 + index * 14;
      const hint = `${summary.condition}, ${measure}: ${percent(value)} (${percent(low)} to ${percent(high)})`;
      return [box(x(0), y, x(value) - x(0), index, hint), line([x(low), y + 6, x(high), y + 6], "#222")];
    }),
  ]);
  return svg(`${report.procedure} with ${report.agent}: ${report.items} items, 95% intervals`, bottom + 32, [
    ...BARS.flatMap(([, name], index) => key(x(0) + index * 90, 38, index, name)),
    ...TICKS.flatMap((tick) => [
      line([x(tick), top, x(tick), bottom], "#ddd"),
      text(x(tick), bottom + 18, percent(tick), "middle"),
    ]),
    ...rows,
    line([x(commonest.share), top, x(commonest.share), bottom], "#666", true),
    line([x(0) + 270, 44, x(0) + 290, 44], "#666", true),
    text(x(0) + 296, 48, "always the commonest label"),
  ]);
}

/** Good decisions by position in the batch, which shows drift. */
function windows({ conditions, items, procedure }: Report): string {
  const [top, bottom, right] = [44, 300, WIDTH - 140];
  const x = (position: number): number => 60 + (position / items) * (right - 60);
  const y = (share: number): number => bottom - share * (bottom - top);
  const spans = conditions[0]?.windows ?? [];
  const curves = conditions.flatMap((summary, index) => {
    const points = summary.windows.map(({ from, to, good }) => [x((from - 1 + to) / 2), y(good)].map(Math.round));
    return [
      line(points.flat(), colour(index)),
      ...points.map(([cx, cy]) => `<circle cx="${cx}" cy="${cy}" r="4" fill="${colour(index)}"/>`),
      ...key(right + 16, top + index * 20, index, summary.condition),
    ];
  });
  return svg(`${procedure}: faithful and correct, by position in the batch`, bottom + 32, [
    ...TICKS.flatMap((tick) => [
      line([x(0), y(tick), right, y(tick)], "#ddd"),
      text(x(0) - 8, y(tick) + 4, percent(tick), "end"),
    ]),
    ...spans
      .filter((_, index) => index % Math.ceil(spans.length / 8) === 0)
      .map(({ from, to }) => text(x((from - 1 + to) / 2), bottom + 18, `${from}-${to}`, "middle")),
    ...curves,
  ]);
}

function svg(title: string, height: number, parts: readonly string[]): string {
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="12">`,
    `<title>${escaped(title)}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(12, 22, title),
    ...parts,
    "</svg>\n",
  ].join("\n");
}

function key(x: number, y: number, index: number, name: string): string[] {
  return [box(x, y, 12, index, name), text(x + 18, y + 10, name)];
}

function box(x: number, y: number, width: number, index: number, hint: string): string {
  return `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="12" fill="${colour(index)}"><title>${escaped(hint)}</title></rect>`;
}

function line(points: readonly number[], stroke: string, dashed = false): string {
  const dashes = dashed ? ' stroke-dasharray="4 3"' : "";
  return `<polyline points="${points.map((value) => value.toFixed(1)).join(" ")}" fill="none" stroke="${stroke}" stroke-width="1.5"${dashes}/>`;
}

function text(x: number, y: number, words: string, anchor = "start"): string {
  return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" text-anchor="${anchor}">${escaped(words)}</text>`;
}

function colour(index: number): string {
  return COLOURS[index % COLOURS.length] ?? "#000";
}

function escaped(words: string): string {
  return words.replace(/\p{Cc}/gu, " ").replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);
}
