import {
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { LRUCache } from "lru-cache";
import { MASK_OPENING } from "../../protocol/masks.js";
import { LENGTH_MIN } from "../../secrets/find.js";
import { explain, NotRun } from "../upstream/failures.js";
import { ANSWER_MS, type Login, LoginFile } from "./login-file.js";

/** A token is renewed once this much of its life has passed, since not every server answers an old one with 401. */
const LIFE_USED = 0.9;
/** After these errors, only a new login helps. */
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];
const TOKENS_HIDDEN = 16;

/** Puts the user's login on the requests to one server, and renews it. */
export class Authorizer {
  private readonly used = new LRUCache<string, true>({ max: TOKENS_HIDDEN });
  /** By the token that they replace. */
  private readonly renewals = new Map<string, Promise<Login | undefined>>();

  constructor(
    private readonly name: string,
    private readonly url: URL,
    private readonly homes: readonly string[],
    private readonly send: FetchLike,
  ) {}

  /** A request that got 401 did not run, so it is sent once more with a new token. Throws NotRun if that is no use. */
  readonly fetch: FetchLike = async (url, init) => {
    if (new Headers(init?.headers).has("authorization"))
      return this.admitted(
        await this.send(url, init),
        "it refused its Authorization header (401). Mend that, or remove it and sign in",
      );
    const file = new LoginFile(this.homes, this.url);
    const stored = file.read();
    const login = stored && isOld(stored) ? await this.renew(file, stored).catch(() => stored) : stored;
    let response = await this.sendAs(login, url, init);
    if (response.status === 401 && login) {
      await response.body?.cancel();
      const renewed = await this.renew(file, login).catch((error) => {
        const cause = this.hide(explain(error));
        throw new NotRun(
          `its token was refused (401), and could not be renewed: ${cause}. If that lasts, sign in${this.how}`,
        );
      });
      if (renewed && renewed.tokens.access_token !== login.tokens.access_token)
        response = await this.sendAs(renewed, url, init);
    }
    return this.admitted(
      response,
      login ? "its login has ended (401). Sign in again" : "it needs a login (401). Sign in",
    );
  };

  /** For all that the server says, since some repeat a request's headers. */
  readonly hide = (text: string): string =>
    [...this.used.rkeys()].reduce((rest, token) => rest.replaceAll(token, `${MASK_OPENING}${this.name}.token]`), text);

  private get how(): string {
    return ` with: pawl login ${this.name}`;
  }

  private async admitted(response: Response, advice: string): Promise<Response> {
    const { error, scope } = response.status === 403 ? extractWWWAuthenticateParams(response) : {};
    if (response.status !== 401 && error !== "insufficient_scope") return response;
    await response.body?.cancel();
    if (response.status === 401) throw new NotRun(`${advice}${this.how}`);
    // The user will paste this into a shell.
    const wanted = scope && /^[\w:./ -]+$/.test(scope) ? scope : "SCOPES";
    throw new NotRun(`its login lacks a scope (403). Sign in${this.how} --scope "${wanted}"`);
  }

  private sendAs(login: Login | undefined, url: string | URL, init: RequestInit | undefined): Promise<Response> {
    if (!login) return this.send(url, init);
    this.remember(login);
    const headers = new Headers(init?.headers);
    headers.set("authorization", `Bearer ${login.tokens.access_token}`);
    return this.send(url, { ...init, headers });
  }

  private remember({ tokens, client }: Login): void {
    for (const secret of [tokens.access_token, tokens.refresh_token, client.client_secret]) {
      if (!secret || secret.length < LENGTH_MIN) continue;
      // Some writers of JSON escape a slash.
      for (const form of [secret, secret.replaceAll("/", "\\/"), encodeURIComponent(secret)]) this.used.set(form, true);
    }
  }

  /** Gives a login that is newer than `stale`, if there can be one. No caller can cancel it, which would lose the answer. */
  private renew(file: LoginFile, stale: Login): Promise<Login | undefined> {
    const token = stale.tokens.access_token;
    const renewal =
      this.renewals.get(token) ??
      file
        .update(async (login) => (login?.tokens.access_token === token ? this.refreshed(login) : login))
        .finally(() => this.renewals.delete(token));
    this.renewals.set(token, renewal);
    return renewal;
  }

  private async refreshed(login: Login): Promise<Login> {
    const { refresh_token: refreshToken, ...rest } = login.tokens;
    if (refreshToken === undefined) return login;
    const issuedAt = Date.now();
    try {
      const tokens = await refreshAuthorization(login.authorizationServer, {
        metadata: login.metadata,
        clientInformation: login.client,
        resource: login.resource,
        refreshToken,
        fetchFn: (url, init) => this.send(url, { ...init, signal: AbortSignal.timeout(ANSWER_MS) }),
      });
      return { ...login, tokens: { scope: rest.scope, ...tokens }, issuedAt };
    } catch (error) {
      if (error instanceof OAuthError && FINAL.includes(error.code)) return { ...login, tokens: rest };
      throw error;
    }
  }
}

function isOld({ tokens, issuedAt }: Login): boolean {
  if (!tokens.refresh_token || !tokens.expires_in) return false;
  return Date.now() > issuedAt + tokens.expires_in * 1000 * LIFE_USED;
}
