import { clipEnds } from "../engine/messages/clip.js";
import type { Entry } from "../protocol/events.js";
import { parseExact, stringify } from "../protocol/exact-json.js";
import { asText, type Json } from "../protocol/json.js";
import {
  type Ends,
  EXCERPT_MAX,
  HELD_MAX,
  type StoredField,
  type StoredFields,
  type StoredValue,
} from "../protocol/stored.js";
import { sha256 } from "./chain.js";
import { decode, rowAt } from "./events.js";
import type { Sqlite } from "./sqlite.js";

/**
 * An outline is an item's event without its large values, so that the item can be read again without them. One that is
 * missing is made when its event is first read. The audit trail never rests on one.
 */

type Event = Entry["event"];
type Measures = Partial<Record<StoredField, { size: number; print: string }>>;

export interface Outline {
  /** With null for each large value. */
  event: Event;
  large: Measures;
}

/** `ends` are those of the values that are too long to read for an excerpt. */
export interface NewOutline extends Outline {
  ends: Partial<Record<StoredField, Ends>>;
  /** Its event's `seq`, once that has left the journal. */
  place: { seq: number };
}

/** Where stored values are read from, and what is done to each on the way out. */
export interface Source {
  /** The database, with the event in its tables. */
  tables(): Sqlite;
  reveal<T>(value: T): T;
}

export const OUTLINES_TABLE = "(seq INTEGER PRIMARY KEY, run INTEGER NOT NULL, body TEXT NOT NULL, ends TEXT NOT NULL)";
/** No smaller event has a large value. */
export const SMALL_EVENT = Math.min(...Object.values(HELD_MAX));
const ENDS_FROM = 32_768;

/** Undefined if it has no large value. */
export function outlineOf(event: Event, seq = 0): NewOutline | undefined {
  let outline: NewOutline | undefined;
  for (const [field, max] of Object.entries(HELD_MAX) as Array<[StoredField, number]>) {
    const text = asText(fieldOf(event, field));
    if (text.length <= max) continue;
    outline ??= { event: { ...event }, large: {}, ends: {}, place: { seq } };
    Object.assign(outline.event, { [field]: null });
    outline.large[field] = { size: text.length, print: sha256(text) };
    if (text.length >= ENDS_FROM) outline.ends[field] = clipEnds(text, EXCERPT_MAX);
  }
  return outline;
}

export function saveOutline(db: Sqlite, run: number, { event, large, ends, place }: NewOutline): void {
  const sql = "INSERT OR REPLACE INTO outlines VALUES (?, ?, ?, ?)";
  db.run(sql, place.seq, run, stringify({ event, large }), stringify(ends));
}

export function storedFields(large: Measures, place: { seq: number }, source: Source): StoredFields {
  const fields = Object.entries(large).map(([field, { size, print }]) => [
    field,
    new LoggedValue(source, place, field as StoredField, size, print),
  ]);
  return Object.fromEntries(fields);
}

class LoggedValue implements StoredValue {
  constructor(
    private readonly source: Source,
    private readonly place: { seq: number },
    private readonly field: StoredField,
    readonly size: number,
    readonly print: string,
  ) {}

  get seq(): number {
    this.source.tables();
    return this.place.seq;
  }

  read(): Json {
    const row = rowAt(this.source.tables(), this.seq);
    return row ? this.source.reveal(fieldOf(decode(row), this.field)) : null;
  }

  ends(): Ends {
    const sql = "SELECT ends FROM outlines WHERE seq = ?";
    const row = this.size < ENDS_FROM ? undefined : this.source.tables().get<{ ends: string }>(sql, this.seq);
    return row ? this.source.reveal(parseExact(row.ends)[this.field]) : clipEnds(asText(this.read()), EXCERPT_MAX);
  }
}

function fieldOf(event: object, field: StoredField): Json {
  return (event as Partial<Record<StoredField, Json>>)[field] ?? null;
}
