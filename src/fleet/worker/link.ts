import { Agent } from "node:https";
import { post, Unreachable } from "../../client/post.js";
import { messageOf } from "../../protocol/errors.js";
import { type FleetReply, type FleetRequest, type FleetRoute, LINK_TLS, linkKey } from "../../protocol/fleet.js";
import type { Ticket } from "../../protocol/scheduler.js";
import type { WorkerJob } from "../coordinator/remote-jobs.js";

/** A worker's line to one run's coordinator. */
export class Link {
  private readonly agent: Agent;

  constructor(
    private readonly ticket: Ticket,
    token: string,
  ) {
    const psk = linkKey(token, ticket.run);
    this.agent = new Agent({
      ...LINK_TLS,
      keepAlive: true,
      noDelay: true,
      maxCachedSessions: 0,
      pskCallback: () => ({ psk, identity: "pawl" }),
      // There is no certificate to hold the name against: the key is what identifies the coordinator.
      checkServerIdentity: () => undefined,
    });
  }

  /** Throws Unreachable if the message may not have arrived. */
  async call<Route extends FleetRoute>(
    route: Route,
    request: FleetRequest<Route>,
    signal?: AbortSignal,
  ): Promise<FleetReply<Route, WorkerJob>> {
    const { coordinator } = this.ticket;
    try {
      return await post(`https://${coordinator}/${route}`, "", request, signal, this.agent);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      const cause = messageOf(error.cause);
      throw new Unreachable(
        /bad record mac/i.test(cause)
          ? `the coordinator at ${coordinator} has another PAWL_FLEET_TOKEN, or has gone on to another run`
          : `the coordinator at ${coordinator} did not answer: ${cause}`,
      );
    }
  }

  close(): void {
    this.agent.destroy();
  }
}
