import { demandHostOf, HOST_NAMES, hostOf, priceFor } from "../hosts/registry.js";
import { parseAgent } from "../protocol/agent-name.js";
import type { Driver } from "../protocol/driver.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import type { Env, Needs } from "../protocol/operator.js";

/**
 * Checks that every agent of a run can be started, and can keep the limits in `metered`, before any run is made or
 * resumed. The driver gives each context to the agent that it is to be. `adjust` has the last word on each launch.
 */
export async function driverFor(
  launch: Launch,
  { metered, agents }: Needs,
  home: string,
  env: Env,
  adjust = (own: Launch): Launch => own,
): Promise<Driver> {
  const names = agentsOf(launch, agents);
  demandTakers(launch, names);
  const drivers = new Map<string, Driver>();
  const load = async (name: string): Promise<Driver> => {
    const driver = drivers.get(name) ?? (await driverOf(adjust(launchOf(name, launch, names)), home, env));
    drivers.set(name, driver);
    if (metered.includes("usd") && !driver.priced) throw unpriced(name, launch);
    return driver;
  };
  const main = await load(launch.agent);
  for (const name of names) await load(name);
  const all = [...drivers.values()];
  return {
    ...main,
    priced: all.every(({ priced }) => priced),
    contextTokens: Math.max(...all.map(({ contextTokens }) => contextTokens)),
    async work(context) {
      // An amendment or a retry may have named another.
      const { runs = launch.agent, briefing } = context;
      const driver = await load(runs).catch(messageOf);
      const ending = typeof driver === "string" ? { problem: driver, fatal: true } : await driver.work(context);
      // A slip in a retry's agent fails those items, which can be retried again. It would stop the run at every resume.
      const retried = !names.includes(runs) && !briefing.agents.includes(runs);
      return ending.fatal && retried ? { problem: ending.problem, rejected: "refused" } : ending;
    },
  };
}

/** The run's own agent first. `named` are those of its states. */
export function agentsOf({ agent, escalate }: Launch, named: readonly string[] = []): string[] {
  return [...new Set([agent, ...(escalate ? [escalate] : []), ...named])];
}

/** `--base-url` is the address of the first provider among a run's agents. */
export function firstProvider(agents: readonly string[]): string | undefined {
  return agents.map((name) => parseAgent(name).provider).find(Boolean);
}

/** `--agent-bin` and the arguments after `--` are those of the first host. */
export function firstHost(agents: readonly string[]): string | undefined {
  return agents.map((name) => parseAgent(name).host).find(Boolean);
}

function launchOf(agent: string, launch: Launch, names: readonly string[]): Launch {
  const { host, provider } = parseAgent(agent);
  const agents = [...names, agent];
  return {
    ...launch,
    agent,
    ...(host !== firstHost(agents) && { bin: undefined, args: [] }),
    baseUrl: provider === firstProvider(agents) ? launch.baseUrl : undefined,
    price: priceFor(launch, agent),
  };
}

/** A flag that no agent takes is a mistake. */
function demandTakers({ agent, bin, args, baseUrl, price, effort, images }: Launch, names: readonly string[]): void {
  const title = hostOf(agent)?.title;
  if ((bin !== undefined || args.length > 0) && !firstHost(names))
    throw new InputError(
      `--agent-bin and arguments after -- are for a host such as ${HOST_NAMES[0]}, not for ${agent}`,
    );
  if (baseUrl && title && !firstProvider(names))
    throw new InputError(`--base-url is for PROVIDER/MODEL. ${title} takes its address from its own settings.`);
  if ((effort || images) && !firstProvider(names))
    throw new InputError(`--effort and --images are for PROVIDER/MODEL. ${title} takes its own arguments after --.`);
  if (price && names.every((name) => hostOf(name)?.reportsCost))
    throw new InputError(`${title} reports its own cost, so it takes no --price`);
}

function unpriced(name: string, launch: Launch): InputError {
  const takesPrice = priceFor({ ...launch, price: { input: 0, output: 0 } }, name);
  const remedy = takesPrice ? "Pass --price IN,OUT (dollars for a million tokens)" : "Name a model that is";
  return new InputError(
    `the procedure has a usd limit, and ${name} doesn't report cost and is not in the price list. ${remedy}, or limit tokens.`,
  );
}

async function driverOf(launch: Launch, home: string, env: Env): Promise<Driver> {
  const host = demandHostOf(launch.agent);
  if (!host) return (await import("./builtin/loop.js")).builtInDriver(launch, home, env);
  return (await host.driver()).driver(launch, home, env);
}
