import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { RunSummary } from "../src/protocol/page.js";
import { useQuery } from "./api.js";
import { Badge, Bar, Empty } from "./bits.js";
import { cost, duration, moment, remaining, whole } from "./format.js";
import { Frame } from "./frame.js";
import { href } from "./place.js";

const PAGE = 30;

export function RunsPage(): VNode {
  const [limit, setLimit] = useState(PAGE);
  const query = useQuery("runs", { limit });
  const last = useRef(query.data);
  last.current = query.data ?? last.current;
  const runs = last.current;
  return (
    <Frame title="Runs" query={query}>
      <div class="heading">
        <h1>Runs</h1>
      </div>
      {runs?.length === 0 && (
        <Empty title="No runs yet">
          Start one with <code>pawl run</code>, and it will appear here.
        </Empty>
      )}
      {runs && runs.length > 0 && (
        <ul class="card runs">
          {runs.map((run) => (
            <Run key={run.run} summary={run} />
          ))}
        </ul>
      )}
      {runs?.length === limit && (
        <button type="button" class="more" onClick={() => setLimit(limit + PAGE)}>
          Show older runs
        </button>
      )}
    </Frame>
  );
}

function Run({
  summary: { run, status, following, counts, spent, opened, asking, secondsLeft },
}: {
  summary: RunSummary;
}): VNode {
  return (
    <li>
      <a href={href({ run })}>
        <span class="who">
          <strong>{run}</strong>
          <span class="quiet">{moment(opened)}</span>
        </span>
        <Badge status={following ? "following" : status} />
        <span class="how-far">
          <Bar counts={counts} />
          <span class="legend">
            <span>{`${whole(counts.done)} of ${whole(counts.total)} done`}</span>
            {counts.failed > 0 && <span class="key is-failed">{whole(counts.failed)} failed</span>}
            {asking > 0 && <span class="key is-waiting">{whole(asking)} waiting for you</span>}
          </span>
        </span>
        <span class="spent">
          <span>{cost(spent) ?? "–"}</span>
          <span class="quiet">
            {secondsLeft === null ? `${duration(spent.minutes * 60)} of work` : remaining(secondsLeft)}
          </span>
        </span>
      </a>
    </li>
  );
}
