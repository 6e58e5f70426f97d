import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { InputError, messageOf } from "../protocol/errors.js";
import type { Exposure } from "../protocol/operator.js";
import type { PublicAddress } from "../runtime/notify.js";
import type { Store } from "../store/store.js";

/** The second listener, for a reverse proxy. Its address is kept in the store, so that any later daemon has it too. */
export class PublicServer {
  exposure: Exposure | null = null;
  private server?: Server;

  constructor(
    private readonly store: Store,
    private readonly serve: RequestListener,
    private readonly address: PublicAddress,
    private readonly localUrl: string,
  ) {}

  /** Gives what the user should be told, if the address can't be had. The daemon is of use without it. */
  restore(): Promise<string | undefined> {
    return this.listen(JSON.parse(this.store.setting("exposure") ?? "null")).then(() => undefined, messageOf);
  }

  /** An address that can't be had leaves the earlier one as it was. */
  async change(exposure: Exposure | null): Promise<void> {
    const before = this.exposure;
    await this.listen(exposure).catch(async (error) => {
      await this.listen(before);
      throw error;
    });
    this.store.setSetting("exposure", JSON.stringify(exposure));
  }

  close(): void {
    this.server?.close();
    this.server?.closeAllConnections();
    this.server = undefined;
  }

  private async listen(exposure: Exposure | null): Promise<void> {
    if (exposure?.host !== this.exposure?.host || exposure?.port !== this.exposure?.port) {
      this.close();
      [this.exposure, this.address.url] = [null, this.localUrl];
      if (!exposure) return;
      // Longer than the minute for which proxies keep a connection, so that none is closed under a request.
      const server = createServer({ keepAliveTimeout: 75_000 }, this.serve);
      await once(server.listen(exposure.port, exposure.host), "listening").catch((error) => {
        throw new InputError(`the daemon can't listen on ${exposure.host}:${exposure.port}: ${messageOf(error)}`);
      });
      this.server = server;
    }
    [this.exposure, this.address.url] = [exposure, exposure?.url ?? this.localUrl];
  }
}
