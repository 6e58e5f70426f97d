import type { IncomingMessage } from "node:http";
import { HttpError } from "../protocol/errors.js";
import { newToken } from "../runtime/sessions.js";
import type { Store } from "../store/store.js";
import { hasToken } from "./http.js";
import type { Role } from "./routes.js";

export interface Caller {
  role: Role;
  name: string;
}

const NAMELESS = "the operator";
const TICKET_MS = 60_000;

/** Tells from a request's token who has sent it. An agent's token opens only its run, and names no caller. */
export class Callers {
  private readonly tickets = new Map<string, { token: string; until: number }>();

  constructor(
    private readonly store: Store,
    private readonly operatorToken: string,
  ) {}

  identify(request: IncomingMessage): Caller | undefined {
    if (hasToken(request, this.operatorToken)) return { role: "operator", name: NAMELESS };
    // The first release gave everyone one token, so that one names nobody.
    const shared = this.store.setting("page_token");
    if (shared !== undefined && hasToken(request, shared)) return { role: "person", name: NAMELESS };
    const [name] = [...this.tokens].find(([, token]) => hasToken(request, token)) ?? [];
    return name === undefined ? undefined : { role: "person", name };
  }

  /** A person's token, and a ticket that can be exchanged for it once. */
  admit(name: string): { token: string; ticket: string } {
    const [token, ticket] = [this.tokens.get(name) ?? newToken(), newToken()];
    this.store.setSetting("page_tokens", JSON.stringify([...this.tokens.set(name, token)]));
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

  /** Each person's token, by their name. */
  private get tokens(): Map<string, string> {
    return new Map(JSON.parse(this.store.setting("page_tokens") ?? "[]"));
  }
}
