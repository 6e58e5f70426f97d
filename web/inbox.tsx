import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PersonAct, Wait } from "../src/protocol/events.js";
import { stringify } from "../src/protocol/exact-json.js";
import { parseJson } from "../src/protocol/json.js";
import type { Asking, Overview } from "../src/protocol/page.js";
import { call, refresh, useMe, useQuery } from "./api.js";
import { Empty, Icon } from "./bits.js";
import { moment, plural, sentence } from "./format.js";
import { href } from "./place.js";
import { Part } from "./timeline.js";

const PAGE = 25;
const KINDS: Record<Wait["kind"], string> = {
  approval: "Approval",
  question: "Question",
  unknown: "Unknown outcome",
  pause: "Paused",
};

export function Inbox({ overview: { run, totals, asking } }: { overview: Overview }): VNode {
  const [limit, setLimit] = useState(PAGE);
  const { data } = useQuery("inbox", { run, limit }, totals.seq);
  // A card keeps its place once settled, and new ones go last, so that no other Approve slides under the pointer.
  const cards = useRef(new Map<number, { asking: Asking; open: boolean }>()).current;
  if (data && data.length < limit) for (const card of cards.values()) card.open = false;
  for (const one of data ?? []) cards.set(one.seq, { asking: one, open: true });
  const hidden = data?.length === limit ? asking - limit : 0;
  return (
    <div class="stack">
      {data && cards.size === 0 && (
        <Empty title="Nothing needs you">
          Approvals, questions and calls with an unknown outcome will appear here.
        </Empty>
      )}
      {[...cards.values()].map(({ asking, open }) => (
        <article key={asking.seq} class="card ask" aria-label={`${KINDS[asking.wait.kind]} for ${asking.key}`}>
          <header>
            <span class="badge is-waiting">{KINDS[asking.wait.kind]}</span>
            <h2>
              <a href={href({ run, tab: "items", key: asking.key })}>{asking.key}</a>
            </h2>
            <span class="quiet">
              in {asking.state}, since {moment(asking.at)}
            </span>
          </header>
          <div class="halves">
            <Settle run={run} asking={asking} closed={!open} />
            <Evidence asking={asking} />
          </div>
        </article>
      ))}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setLimit(limit + PAGE)}>
          Show more: {plural(hidden, "other")} waiting
        </button>
      )}
    </div>
  );
}

function Evidence({ asking: { evidence, claims } }: { asking: Asking }): VNode {
  return (
    <div class="evidence">
      <h3>What Pawl observed</h3>
      {evidence.length === 0 && <p class="quiet">No call has been accepted in this attempt.</p>}
      {evidence.map(({ name, args, result }, i) => (
        <Part key={i} name={`${name} ${args === "{}" ? "" : args}`} text={result} />
      ))}
      {claims.length > 0 && <h3>What the agent says, unverified</h3>}
      {claims.map(({ name, text }, i) => (
        <Part key={i} name={name} text={text} />
      ))}
    </div>
  );
}

export function useAct(
  run: string,
  key: string,
  seq?: number,
): { send(act: PersonAct): Promise<boolean>; busy: boolean; problem?: string } {
  const [{ busy, problem }, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  const send = async (act: PersonAct): Promise<boolean> => {
    setState({ busy: true });
    const problem = await call("act", { run, key, act, seq }).then(
      () => undefined,
      (error: Error) => sentence(error.message),
    );
    setState({ busy: false, problem });
    refresh();
    return problem === undefined;
  };
  return { send, busy, problem };
}

/** A question and its buttons. `closed`: it has been settled, here or elsewhere. */
export function Settle({
  run,
  asking: { key, seq, wait, action, approval },
  closed,
}: {
  run: string;
  asking: Asking;
  closed?: boolean;
}): VNode {
  const { send, busy, problem } = useAct(run, key, seq);
  const me = useMe();
  const [typed, setTyped] = useState("");
  const [settled, setSettled] = useState<string>();
  const note = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    if (settled) note.current?.focus({ preventScroll: true });
  }, [settled]);
  const text = typed.trim() || undefined;
  const answer: PersonAct | undefined = text === undefined ? undefined : { act: "answer", text };
  const result = text === undefined ? undefined : (parseJson(text) ?? text);
  const forms: Record<
    Wait["kind"],
    [hint: string, ...buttons: Array<[label: string, after: string, act?: PersonAct]>]
  > = {
    approval: [
      "A comment for the agent (optional)",
      ["Approve", "Approved", { act: "approve", text }],
      ["Reject", "Rejected", { act: "reject", text }],
    ],
    question:
      wait.kind === "question" && wait.repeat
        ? [
            "A comment (optional)",
            ["Count it as done", "Recorded as having run", { act: "resolve", ran: true, text }],
            ["Skip this item", "Skipped", { act: "skip", text }],
          ]
        : ["Your answer", ["Send answer", "Answered", answer]],
    pause: ["Your reply", ["Send reply", "Answered", answer]],
    unknown: [
      "If it took effect, its result (optional)",
      ["It took effect", "Recorded as having run", { act: "resolve", ran: true, result }],
      ["It did not", "Recorded as not having run", { act: "resolve", ran: false, text }],
    ],
  };
  const [hint, ...buttons] = forms[wait.kind];
  const given = me && approval?.approvedBy.includes(me.name) ? "Approved" : undefined;
  const over = settled ?? (closed && !busy ? "Settled elsewhere" : given);
  return (
    <div class="settle">
      <p class="question">{wait.text}</p>
      {action && <Part name={action.name} text={stringify(action.args, 2)} />}
      {approval && !closed && (
        <p class="quiet">
          {approval.approvedBy.length > 0 && `Approved by ${approval.approvedBy.join(", ")}. `}
          It {approval.needs}
          {approval.expires !== undefined && `, by ${moment(approval.expires)}`}.
        </p>
      )}
      {me?.canAct === false && <p class="quiet">As a viewer, you can't answer this.</p>}
      <textarea
        rows={2}
        aria-label={hint}
        placeholder={hint}
        value={typed}
        disabled={Boolean(over) || me?.canAct === false}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <div class="buttons">
        {over ? (
          <p ref={note} class="settled" role="status" tabIndex={-1}>
            <Icon name="check" /> {over}
          </p>
        ) : (
          buttons.map(([label, after, act], i) => (
            <button
              key={label}
              type="button"
              class={i === 0 && act?.act !== "resolve" ? "primary" : undefined}
              disabled={busy || !act || me?.canAct === false}
              onClick={async () => act && (await send(act)) && setSettled(after)}
            >
              {label}
            </button>
          ))
        )}
      </div>
      {problem && (
        <p class="banner is-failed" role="alert">
          {problem}
        </p>
      )}
    </div>
  );
}
