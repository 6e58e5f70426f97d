import { createHmac } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { HttpError, InputError } from "../protocol/errors.js";
import type { Actor } from "../protocol/events.js";
import type { StoreEvent, User } from "../protocol/store-events.js";
import { newToken } from "../runtime/sessions.js";
import { sha256 } from "../store/chain.js";
import type { Store } from "../store/store.js";
import { appendStoreEvent, storeEvents } from "../store/store-log.js";
import { hasToken, tokenOf } from "./http.js";
import type { Caller } from "./routes.js";

type Grant = StoreEvent & { type: "user_added" | "page_opened" };

const NAMELESS = "the operator";
const TICKET_MS = 60_000;

/**
 * Tells from a request's token who has sent it. An agent's token opens only its run, and names no caller. People's
 * tokens are stored only as hashes, which need no salt since a token is 192 random bits.
 */
export class Callers {
  private readonly tickets = new Map<string, { token: string; until: number }>();
  /** By the hash of the token. */
  private readonly grants = new Map<string, Grant>();

  constructor(
    private readonly store: Store,
    private readonly operatorToken: string,
  ) {
    for (const event of storeEvents(store.tables, "users")) this.fold(event);
    // The first release gave everyone one token, so that one names nobody.
    const shared = store.setting("page_token");
    if (shared === undefined) return;
    this.record({ type: "page_opened", by: NAMELESS, name: NAMELESS, hash: sha256(shared), nonce: "" });
    store.tables.run("DELETE FROM settings WHERE name = 'page_token'");
  }

  identify(request: IncomingMessage): Caller | undefined {
    if (hasToken(request, this.operatorToken)) return { role: "operator", name: NAMELESS };
    const grant = this.grants.get(sha256(tokenOf(request)));
    if (grant?.type === "user_added") return { role: grant.role, name: grant.name, groups: grant.groups };
    return grant && { role: "person", name: grant.name };
  }

  get users(): User[] {
    return [...this.grants.values()].flatMap((grant) =>
      grant.type === "user_added" ? { name: grant.name, role: grant.role, groups: grant.groups } : [],
    );
  }

  /** Returns their token, which can't be had again. */
  add(user: User, by: string): string {
    const { name, groups } = user;
    const odd = [name, ...groups].find(
      (word) => !/^[\p{L}\p{N}][\p{L}\p{N}_.@+' -]{0,99}$/u.test(word) || word !== word.trim(),
    );
    if (odd !== undefined)
      throw new InputError(`${JSON.stringify(odd)} can't be a name: use letters, digits, spaces and _.@+'-`);
    const same = (other: string): boolean => other.toLowerCase() === name.toLowerCase();
    if (this.users.some((other) => same(other.name)))
      throw new InputError(
        `there is a user "${name}" already. For a new token or role, remove them and add them again.`,
      );
    // An approval's `by` has both kinds of name, so one would pass for the other.
    const clash = this.users.flatMap((other) => other.groups).includes(name)
      ? name
      : groups.find((group) => this.users.some((other) => other.name === group));
    if (clash !== undefined) throw new InputError(`"${clash}" can't be the name of both a user and a group`);
    const token = newToken();
    this.record({ type: "user_added", by, ...user, hash: sha256(token) });
    return token;
  }

  /** Revokes every token of that name, those that `pawl ui` gave included. */
  remove(name: string, by: string): void {
    if (![...this.grants.values()].some((grant) => grant.name === name))
      throw new InputError(`there is no user "${name}". \`pawl user list\` shows them.`);
    this.record({ type: "user_removed", by, name });
  }

  /** The page's token for somebody at this machine, and a ticket that can be exchanged for it once. */
  admit(name: string): { token: string; ticket: string } {
    const tokenWith = (nonce: string): string =>
      createHmac("sha256", this.operatorToken).update(nonce).digest().subarray(0, 24).toString("base64url");
    const known = [...this.grants.values()].flatMap(
      (grant) => (grant.type === "page_opened" && grant.name === name && grant.nonce) || [],
    );
    const [nonce = newToken()] = known;
    const [token, ticket] = [tokenWith(nonce), newToken()];
    if (known.length === 0) this.record({ type: "page_opened", by: name, name, hash: sha256(token), nonce });
    this.tickets.set(ticket, { token, until: performance.now() + TICKET_MS });
    return { token, ticket };
  }

  redeem(request: IncomingMessage): string {
    for (const [ticket, { token, until }] of this.tickets) {
      if (performance.now() > until) this.tickets.delete(ticket);
      else if (hasToken(request, ticket) && this.tickets.delete(ticket)) return token;
    }
    throw new HttpError(401, "this address has been used. Run `pawl ui` for another.");
  }

  private record(event: StoreEvent): void {
    this.store.durably((db) => appendStoreEvent(db, event));
    this.fold(event);
  }

  private fold(event: StoreEvent): void {
    if (event.type === "user_added" || event.type === "page_opened") this.grants.set(event.hash, event);
    if (event.type === "user_removed")
      for (const [hash, { name }] of this.grants) if (name === event.name) this.grants.delete(hash);
  }
}

/** The name in the record is the token's. Only the operator's commands say who gave them. */
export function actorOf({ role, name, groups }: Caller, claimed: string): Actor {
  if (role === "operator") return { by: claimed };
  return groups ? { by: name, groups } : { by: name, via: "on the page" };
}
