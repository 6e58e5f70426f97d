import { setImmediate as breathe } from "node:timers/promises";
import type { Tampering, Verification } from "../protocol/audit.js";
import { stringify } from "../protocol/exact-json.js";
import { isObject, parseJson } from "../protocol/json.js";
import { STORE_LOG } from "../protocol/store-events.js";
import { ItemsHash, linkHash, rootHash, sha256 } from "./chain.js";
import { CHILDREN_FROM } from "./derived.js";
import { type EventRow, hasOwnPayload, tryDecode } from "./events.js";
import { EVENT_SIZE, paced, pageEnd, strides } from "./log-pages.js";
import type { Store } from "./store.js";

/** Rows between two turns of the event loop, so that agents are answered meanwhile. */
const STRIDE = 500;
/** The events that decide an outcome, by their names in every version. */
const DECISIVE = /"type":"(?:ended|item_added|item_erased|adopted|child_created|person_acted)"/;
const ENDINGS = ["done", "failed", "skipped"];

type Link = EventRow & { link: number; hash: string };

/** Recomputes a run's chain from its rows, trusting none of them. `kept` is a head from earlier, which must be in it. */
export function verify(store: Store, run: string, kept?: string): Promise<Verification> {
  return new Verifier(store, run, kept).verify();
}

class Verifier {
  private readonly found: Verification;
  private readonly number: number;
  private readonly definition: string;
  private added = 0;
  /** The hash of the batch, as the latest erasure left it. */
  private repinned?: string;
  /** The hash of each item's last outcome in the log. */
  private readonly outcomes = new Map<string | null, string>();

  constructor(
    private readonly store: Store,
    run: string,
    private kept: string | undefined,
  ) {
    const sql = "SELECT number, CAST(definition AS TEXT) AS definition FROM runs WHERE id = ?";
    const row =
      run === STORE_LOG.id
        ? { ...STORE_LOG, definition: "" }
        : store.tables.get<{ number: number; definition: string }>(sql, run);
    if (!row) throw new Error(`there is no run "${run}"`);
    ({ number: this.number, definition: this.definition } = row);
    this.found = { run, ok: false, events: 0, head: "", seq: 0, pinned: null, problem: null };
  }

  async verify(): Promise<Verification> {
    const problem =
      this.start() ?? (await this.events()) ?? (await this.inputs()) ?? (await this.results()) ?? this.anchor() ?? null;
    return { ...this.found, ok: problem === null, problem };
  }

  private start(): Tampering | undefined {
    const chain = this.chain();
    // The store's own chain begins with its first event.
    if (!chain && this.number === STORE_LOG.number) return undefined;
    if (!chain) return tampering("rewritten", "the record of its chain has been removed");
    const { definition, items } = chain;
    this.found.pinned = { definition, items };
    this.found.head = rootHash(this.found.run, definition, items);
    if (sha256(this.definition) !== definition)
      return tampering("procedure", "the pinned procedure or its parameters were altered after the run began");
    return undefined;
  }

  private chain(): { definition: string; items: string; links: number; head: string } | undefined {
    return this.store.tables.get("SELECT * FROM chains WHERE run = ?", this.number);
  }

  /** Reads on to the very end of the log, which may be growing. */
  private async events(): Promise<Tampering | undefined> {
    const { found, store } = this;
    const sql = `SELECT seq, item, link, lower(hex(hash)) AS hash, CAST(body AS TEXT) AS body,
      CAST(payload AS TEXT) AS payload FROM events
      WHERE seq >= ? AND seq < ? AND run = ? ORDER BY seq`;
    const firstFrom = (seq: number): number | null | undefined =>
      store.tables.get<{ seq: number | null }>("SELECT MIN(seq) AS seq FROM events WHERE seq >= ?", seq)?.seq;
    for (let from = firstFrom(found.seq || -Number.MAX_SAFE_INTEGER); typeof from === "number"; ) {
      await breathe();
      const until = this.strideEnd(from);
      for (const row of store.tables.all<Link>(sql, from, until, this.number)) {
        const problem = row.link <= found.events && row.seq === found.seq ? undefined : this.follow(row);
        if (problem) return problem;
      }
      from = firstFrom(until);
    }
    const { links = 0, head = "" } = this.chain() ?? {};
    if (found.events < links)
      return tampering(
        "truncated",
        `the log is cut short: ${links - found.events} of its ${links} events are missing from the end`,
      );
    if (found.events > links)
      return tampering("added", `it has ${found.events} events, and only ${links} were recorded`);
    return found.head === head
      ? undefined
      : tampering("rewritten", "the chain does not end in the hash that was recorded");
  }

  /** Large events make a stride short. */
  private strideEnd(from: number): number {
    const sizes = `SELECT seq AS n, ${EVENT_SIZE} AS size FROM events WHERE seq >= ? AND seq < ? AND run = ?`;
    const last = pageEnd(this.store.tables, sizes, from, from + STRIDE, this.number);
    return last === undefined ? from + STRIDE : last + 1;
  }

  private follow(row: Link): Tampering | undefined {
    const { found } = this;
    const { seq, item, link, hash, body } = row;
    const due = found.events + 1;
    const at = (kind: Tampering["kind"], text: string): Tampering => ({
      kind,
      seq,
      item,
      message: `event ${seq}${item === null ? "" : ` (item ${item})`} ${text}`,
    });
    if (link < due) return at("added", "was inserted");
    if (link > due) {
      const later = this.store.tables.get(
        "SELECT 1 FROM events WHERE seq > ? AND run = ? AND link = ?",
        seq,
        this.number,
        due,
      );
      return later
        ? at("reordered", "is out of order")
        : at("missing", `comes after ${link - due} that ${link - due > 1 ? "were" : "was"} deleted`);
    }
    const linked = linkHash(found.head, item, body) === hash;
    if (!(linked && hasOwnPayload(row)) && !this.wasErased(row, linked)) return at("altered", "was altered");
    Object.assign(found, { events: due, head: hash, seq });
    if (hash === this.kept) this.kept = undefined;
    const event = DECISIVE.test(body) ? tryDecode(row) : undefined;
    if (!event) return undefined;
    if (event.type === "item_added") this.added++;
    if (event.type === "item_erased") this.repinned = event.inputs ?? this.repinned;
    if (event.type === "ended") this.outcomes.set(item, outcomeHash(event));
    if (event.type === "child_created" || (event.type === "person_acted" && event.act === "retry"))
      this.outcomes.delete(item);
    return undefined;
  }

  /** Whether a later event says that this one was erased, and left it so. That event is verified in its turn. */
  private wasErased(row: Link, linked: boolean): boolean {
    if (row.payload !== null) return false;
    const sql = `SELECT body -> 'rewritten' ->> ? AS digest FROM events WHERE run = ? AND item = ? AND seq > ?
      AND instr(body, '"type":"item_erased"') AND CASE WHEN json_valid(body) THEN body ->> 'type' = 'item_erased' END ORDER BY seq`;
    const key = row.item ?? Object(tryDecode(row)).key;
    const erasure = this.store.tables.get<{ digest: string | null }>(
      sql,
      `$."${row.link}"`,
      this.number,
      String(key),
      row.seq,
    );
    return erasure !== undefined && (linked || erasure.digest === sha256(row.body));
  }

  /** The batch must be the one that was pinned, with each item in its place. */
  private async inputs(): Promise<Tampering | undefined> {
    if (this.number === STORE_LOG.number) return undefined;
    const sql = `SELECT position, inputs.key, CAST(data AS TEXT) AS data, inputs.key IS items.key AS listed
      FROM inputs LEFT JOIN items USING (run, position) WHERE run = ? AND position >= ? ORDER BY position LIMIT ?`;
    const pinned = new ItemsHash();
    for await (const rows of this.byPosition<{ key: string; data: string; listed: number }>(sql))
      for (const { key, data, listed } of rows) if (listed) pinned.add(key, data);
    // In a live run, items may have been added since its events were read.
    const problem = await this.events();
    if (problem) return problem;
    const listed = "SELECT count(*) AS count FROM items WHERE run = ?1 AND position < ?2";
    const extra = `SELECT 1 WHERE (${listed}) != ?3 + (SELECT count(*) FROM inputs WHERE run = ?1)`;
    return pinned.digest() === (this.repinned ?? this.found.pinned?.items) &&
      !this.store.tables.get(extra, this.number, CHILDREN_FROM, this.added)
      ? undefined
      : tampering("items", "the pinned items were altered after the run began");
  }

  /** Each outcome must be the log's. */
  private async results(): Promise<Tampering | undefined> {
    const sql = `SELECT position, key, CAST(result AS TEXT) AS result FROM items
      WHERE run = ? AND position >= ? ORDER BY position LIMIT ?`;
    type Row = { key: string; result: string | null };
    for await (const rows of this.byPosition<Row>(sql)) {
      for (const { position, key, result } of rows) {
        if (this.agrees(key, result)) continue;
        // In a live run, the item may have ended since its events were read.
        const problem = await this.events();
        if (problem) return problem;
        const now = this.store.tables.get<Row>(sql, this.number, position, 1)?.result ?? null;
        if (!this.agrees(key, now))
          return { ...tampering("result", `the stored result of item ${key} is not the one in the log`), item: key };
      }
    }
    return undefined;
  }

  /** `sql` takes the run, the first position and a limit. */
  private byPosition<Row>(sql: string): AsyncGenerator<Array<Row & { position: number }>> {
    const from = (last?: { position: number }): number => (last ? last.position + 1 : -Number.MAX_SAFE_INTEGER);
    return paced(strides(STRIDE, (last) => this.store.tables.all(sql, this.number, from(last), STRIDE)));
  }

  private agrees(key: string, text: string | null): boolean {
    if (text === null) return !this.outcomes.has(key);
    const result = parseJson(text);
    if (!isObject(result) || result.key !== key) return false;
    return this.outcomes.get(key) === (ENDINGS.includes(String(result.status)) ? outcomeHash(result) : undefined);
  }

  private anchor(): Tampering | undefined {
    if (this.kept === undefined) return undefined;
    return tampering(
      "rewritten",
      `no event has the hash ${this.kept}: the log was rewritten or cut short, or the hash is of another run`,
    );
  }
}

function tampering(kind: Tampering["kind"], message: string): Tampering {
  return { kind, seq: null, item: null, message };
}

function outcomeHash({ status, output }: { status?: unknown; output?: unknown }): string {
  return sha256(stringify([status, output]));
}
