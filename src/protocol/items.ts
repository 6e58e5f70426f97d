import type { JsonObject } from "./json.js";

export const COLUMN_TYPES = ["string", "number", "integer", "boolean", "date", "json"] as const;
export type ColumnType = (typeof COLUMN_TYPES)[number];

/** A procedure's `items`: where they come from and how to read them. */
export interface ItemsSpec {
  from: string | { glob: string | string[] } | { command: string | string[] };
  key?: string;
  types?: Record<string, ColumnType>;
  /** The worksheet of an xlsx file. */
  sheet?: string;
  /** The decimal mark in typed columns, where the cells leave it open. */
  decimal?: "." | ",";
  /** The order of day and month in typed columns, where the cells leave it open. */
  dates?: "dmy" | "mdy";
}

export interface Item {
  key: string;
  /** What expressions see as `item`. */
  data: JsonObject;
}
