import { randomUUID } from "node:crypto";
import type { Context, Driver, Setting, Standby } from "../protocol/driver.js";

/** A host process that is started while another works, so that the next context need not wait for its start. */
export class NextHost {
  readonly agent = randomUUID();
  private standby?: Standby;

  /** `daemon` is the process that the host connects to. */
  constructor(
    driver: Driver,
    private readonly setting: Omit<Setting, "agent">,
    private readonly daemon: number,
  ) {
    this.standby = driver.standBy?.({ ...setting, agent: this.agent });
  }

  /** The process, if it is still what this context would have started. */
  async takeFor({ runs, briefing, workspace }: Context, daemon: number): Promise<Standby | undefined> {
    const { standby, setting } = this;
    const same = briefing === setting.briefing && workspace === setting.workspace && daemon === this.daemon;
    if (!standby?.waiting || !same || runs !== undefined) return this.discard();
    this.standby = undefined;
    return standby;
  }

  async discard(): Promise<undefined> {
    const { standby } = this;
    this.standby = undefined;
    await standby?.discard();
  }
}
