import type { ComponentChildren, VNode } from "preact";
import { asText, type JsonObject } from "../src/protocol/json.js";
import type { Result, Status } from "../src/protocol/operator.js";
import { whole } from "./format.js";

/** Small parts that the page and the report share. */

const ICONS = {
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4.5 4.5l7 7m0-7l-7 7",
  stop: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM4.2 11.8l7.6-7.6",
  arrow: "M3 8h10M9 4l4 4-4 4",
  back: "M13 8H3m4-4L3 8l4 4",
  dot: "M8 7a1 1 0 100 2 1 1 0 000-2z",
  pause: "M6 4v8m4-8v8",
  person: "M8 3a2.3 2.3 0 100 4.6A2.3 2.3 0 008 3zM3.5 13c.5-2 2.2-3 4.5-3s4 1 4.5 3",
  prompt: "M3.5 4.5L7 8l-3.5 3.5M9 12h4",
  branch: "M4 3v7a2 2 0 002 2h6M4 5a2 2 0 002 2h6",
  file: "M4 2.5h5l3 3v8H4zM9 2.5v3h3",
  again: "M12.5 8a4.5 4.5 0 11-1.6-3.4M11.5 2v3h-3",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zm3.3 7.8l3.2 3.2",
};
export type IconName = keyof typeof ICONS;

const BAR_ORDER = ["done", "failed", "skipped", "waiting", "active"] as const;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function Badge({ status }: { status: string }): VNode {
  return <span class={`badge is-${status}`}>{status}</span>;
}

export function Bar({ counts }: Pick<Status, "counts">): VNode {
  // One failure in 100,000 must still show.
  const shares = BAR_ORDER.map((status) =>
    counts[status] > 0 ? Math.max(0.8, (100 * counts[status]) / counts.total) : 0,
  );
  const scale = 100 / Math.max(100, sum(shares));
  return (
    <svg
      class="bar"
      viewBox="0 0 100 1"
      preserveAspectRatio="none"
      role="img"
      aria-label={`${whole(counts.done)} of ${whole(counts.total)} done`}
    >
      {BAR_ORDER.map((status, i) => (
        <rect
          key={status}
          class={`is-${status}`}
          x={sum(shares.slice(0, i)) * scale}
          width={(shares[i] ?? 0) * scale}
          height="1"
        />
      ))}
    </svg>
  );
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside && <div class="quiet">{aside}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Fields({ title, fields }: { title: string; fields: JsonObject | null }): VNode | null {
  const entries = Object.entries(fields ?? {});
  if (entries.length === 0) return null;
  return (
    <section>
      <h3>{title}</h3>
      <dl class="fields">
        {entries.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{asText(value)}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

/** An outcome in one line. */
export function gist({ reason, output }: Result): string {
  return (
    reason ??
    Object.entries(output ?? {})
      .map(([name, value]) => `${name}: ${asText(value)}`)
      .join(" · ")
  );
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
