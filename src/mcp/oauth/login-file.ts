import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from "@modelcontextprotocol/client";
import { writeWhole } from "../../process/rename.js";
import { codeOf } from "../../protocol/errors.js";
import { parseJson } from "../../protocol/json.js";
import { tryLock } from "../../store/lock.js";

/** What `pawl login` got for one server. This is a stored format. */
export interface Login {
  authorizationServer: string;
  metadata?: AuthorizationServerMetadata;
  resource?: string;
  client: OAuthClientInformationMixed;
  /** Set if the user registered the client. The next login uses it again. */
  redirectUri?: string;
  tokens: OAuthTokens;
  /** When the tokens were issued, in milliseconds since 1970. */
  issuedAt: number;
}

/** How long an authorization server gets to answer. */
export const ANSWER_MS = 30_000;
const LOCK_POLL_MS = 25;

/** The login to one address. It is read at each use, so every process sees a new one at once. */
export class LoginFile {
  private readonly path: string;

  /** It lies in the first of the state folders `homes` that has one, or else in the first. */
  constructor(homes: readonly string[], url: URL) {
    const paths = homes.map((home) => join(home, "logins", `${hash("sha256", url.href).slice(0, 32)}.json`));
    this.path = paths.find(existsSync) ?? paths[0] ?? "";
  }

  /** A damaged file counts as none, since a new login mends it. */
  read(): Login | undefined {
    try {
      const login = parseJson(readFileSync(this.path, "utf8")) as Login | undefined;
      return typeof login?.tokens?.access_token === "string" ? login : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
  }

  /**
   * Replaces the login with what `change` gives, one caller at a time over all processes. A server that rotates refresh
   * tokens takes a second use of one for theft, and ends the login.
   */
  async update(change: (login: Login | undefined) => Promise<Login | undefined>): Promise<Login | undefined> {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const lock = await this.lock();
    try {
      const before = this.read();
      const after = await change(before);
      if (after === undefined) rmSync(this.path, { force: true });
      else if (after !== before) writeWhole(this.path, JSON.stringify(after), { mode: 0o600, flush: true });
      return after;
    } finally {
      lock.release();
    }
  }

  private async lock(): Promise<{ release(): void }> {
    for (const deadline = performance.now() + 2 * ANSWER_MS; performance.now() < deadline; await sleep(LOCK_POLL_MS)) {
      const lock = tryLock(`${this.path}.lock`);
      if (lock) return lock;
    }
    throw new Error(`another process has held ${this.path}.lock for a minute`);
  }
}
