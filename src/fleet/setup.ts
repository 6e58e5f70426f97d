import { randomBytes } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";
import type { FleetPackage, Scheduler } from "../protocol/scheduler.js";
import { shipped } from "../protocol/shipped.js";
import { VERSION } from "../protocol/version.js";

/** What a coordinator and a worker both need before they start. */

const PACKAGE = "pawl-fleet";
/** Anyone who can reach the coordinator can try guesses, and anyone who overhears a handshake can try them offline. */
const TOKEN_LENGTH_MIN = 32;

export async function connectScheduler(place: Parameters<FleetPackage["connect"]>[0]): Promise<Scheduler> {
  // In a clone of the repository, it is the folder beside `dist`.
  const beside = pathToFileURL(shipped("fleet/dist/index.js"));
  const fleet: FleetPackage = await import(existsSync(beside) ? beside.href : PACKAGE).catch((error) => {
    if (codeOf(error) !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new InputError(
      `a fleet needs the package ${PACKAGE}, which is not installed. In Pawl's repository, \`npm run build:fleet\` builds it; docs/fleet.md says how to install it.`,
    );
  });
  if (fleet.version !== VERSION)
    throw new InputError(
      `this is Pawl ${VERSION}, and ${PACKAGE} is ${fleet.version}. Install the same version of both.`,
    );
  return fleet.connect(place).catch((error) => {
    throw new InputError(
      `${messageOf(error)}\nCheck the address and Temporal's settings (TEMPORAL_NAMESPACE, TEMPORAL_API_KEY, TEMPORAL_TLS…). \`temporal server start-dev\` starts a server to try with.`,
    );
  });
}

export function tokenFile(home: string): string {
  return join(home, "fleet.token");
}

/** The secret that a fleet shares. Commands with one state folder share one without being told. */
export function fleetToken(home: string, env: Env): string {
  const path = tokenFile(home);
  if (!env.PAWL_FLEET_TOKEN && !existsSync(path)) {
    // Of several that start at once, one gets to link its draft into place, and all read that.
    const draft = `${path}.${process.pid}`;
    writeFileSync(draft, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600 });
    try {
      linkSync(draft, path);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    } finally {
      rmSync(draft);
    }
  }
  const token = (env.PAWL_FLEET_TOKEN || readFileSync(path, "utf8")).trim();
  if (token.length < TOKEN_LENGTH_MIN)
    throw new InputError(
      `${env.PAWL_FLEET_TOKEN ? "PAWL_FLEET_TOKEN" : path} must hold at least ${TOKEN_LENGTH_MIN} random characters. \`openssl rand -hex 32\` makes such a token.`,
    );
  return token;
}
