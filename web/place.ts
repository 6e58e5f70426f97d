import { ITEM_STATUSES } from "../src/protocol/events.js";
import type { Filter } from "../src/protocol/page.js";

/** Where on the page one is. It is all in the address, so that links, reloading and Back work. */

export const TABS = ["overview", "items", "inbox", "procedure"] as const;

export interface Place {
  run?: string;
  tab?: (typeof TABS)[number];
  filter?: Filter;
  key?: string;
}

export function here(): Place {
  const [path = "", search] = location.hash.split("?");
  const [, , run, tab] = path.split("/");
  const query = new URLSearchParams(search);
  const get = (name: string): string | undefined => query.get(name) || undefined;
  const filter = {
    status: ITEM_STATUSES.find((status) => status === get("status")),
    text: get("text"),
    procedure: get("procedure"),
    state: get("state"),
    refused: query.has("refused") || undefined,
  };
  return { run: run || undefined, tab: TABS.find((name) => name === tab) ?? "overview", filter, key: get("key") };
}

export function href({ run, tab = "overview", filter, key }: Place): string {
  if (!run) return "#/";
  const query = new URLSearchParams(
    Object.entries({ ...filter, key }).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])),
  );
  return `#/runs/${run}/${tab}${query.size > 0 ? `?${query}` : ""}`;
}

/** With `replace`, it leaves no step for Back. */
export function go(place: Place, replace = false): void {
  if (replace) location.replace(href(place));
  else location.assign(href(place));
}
