import { setImmediate as breathe } from "node:timers/promises";
import { resultOf } from "../engine/item/state.js";
import { clip } from "../engine/messages/clip.js";
import type { PageReply } from "../protocol/page.js";
import { STORE_LOG } from "../protocol/store-events.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { eventsOfType, keysFrom, latestRuns } from "../store/browse.js";
import { CHILDREN_FROM } from "../store/derived.js";
import { PAGE_BYTES } from "../store/log-pages.js";
import { verify } from "../store/verify.js";
import { changesView } from "../views/changes.js";
import { itemView } from "../views/items.js";
import { readItem } from "../views/read-item.js";
import { timeline } from "../views/timeline.js";
import type { PageHandlers } from "./page-api.js";

/** The routes that an exported report is made from. */

const ITEMS_IN_PAGE = 100;
const ASKED_MAX = 200;

export function reportApi(sessions: Sessions): Pick<PageHandlers, "verify" | "itemReports" | "outcomes" | "people"> {
  const { store } = sessions;

  /** What `read` gives for the items from a position on, until that is a page's worth. */
  const pageOf = async <T>(
    { record }: Session,
    from: number,
    read: (key: string, position: number) => Promise<T | undefined>,
  ): Promise<{ values: T[]; next: number | null }> => {
    const values: T[] = [];
    let size = 0;
    for (const [i, { key, position }] of keysFrom(store, record.number, from, ITEMS_IN_PAGE + 1).entries()) {
      if (i === ITEMS_IN_PAGE || size >= PAGE_BYTES) return { values, next: position };
      const value = await read(key, position);
      if (value !== undefined) values.push(value);
      size += JSON.stringify(value ?? null).length;
      await breathe();
    }
    return { values, next: null };
  };

  return {
    // A run whose procedure was tampered with may not open.
    verify: ({ run = store.latestRunIds(1)[0], head }) =>
      verify(
        store,
        [STORE_LOG, ...latestRuns(store, -1)].find(({ id }) => id === run)?.id ?? sessions.named(run).record.id,
        head,
      ),
    async itemReports({ run, from, seq }) {
      const session = sessions.named(run);
      const { values, next } = await pageOf(session, from, async (key, position) => {
        const view = await itemView(store, session, key, 0, seq);
        const unborn = position >= CHILDREN_FROM && view.parent === null;
        if (unborn) return undefined;
        const changes = [];
        for (let attempt = 1; view.hasChanges && attempt <= view.attempt; attempt++)
          changes.push(await changesView(store, session, key, attempt));
        return { ...view, asking: null, changes };
      });
      return { items: values, next };
    },
    async outcomes({ run, from, seq }) {
      const session = sessions.named(run);
      const { values, next } = await pageOf(session, from, async (key, position) => {
        if (position >= CHILDREN_FROM) return undefined;
        const { item } = await readItem(store, session.record.number, key, seq);
        return session.repository.secrets.hideInRecord(resultOf(item));
      });
      return { results: values, next: next !== null && next < CHILDREN_FROM ? next : null };
    },
    async people({ run, seq }) {
      const types = ["person_acted", "waiting", "run_halted", "run_resumed", "run_amended", "item_erased"];
      const asked = new Map<string | null, string>();
      const people: PageReply<"people"> = [];
      for (const [i, entry] of (await eventsOfType(store, sessions.named(run).record.number, types, seq)).entries()) {
        const { item: key, event } = entry;
        if (event.type === "waiting") asked.set(key, clip(event.wait.text, ASKED_MAX));
        const steps = event.type === "waiting" ? [] : timeline([entry]);
        const answers = event.type === "person_acted" && ["approve", "reject", "answer", "resolve"].includes(event.act);
        for (const step of steps) people.push({ key, step, asked: (answers && asked.get(key)) || null });
        if (i % ITEMS_IN_PAGE === 0) await breathe();
      }
      return people;
    },
  };
}
