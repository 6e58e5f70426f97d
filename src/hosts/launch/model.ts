import { parseAgent } from "../../protocol/agent-name.js";
import type { Launch } from "../../protocol/events.js";
import { isPriced } from "../../protocol/price.js";

/** The model that `HOST:MODEL` names. */

const FLAG = /^(-m|--model)$/;

/** The user's arguments for the host, with that model in place of any that they name. */
export function hostArgs({ agent, args }: Launch): string[] {
  const { model } = parseAgent(agent);
  if (model === undefined) return args;
  const others = args.filter((arg, i) => !FLAG.test(arg.split("=")[0] ?? "") && !FLAG.test(args[i - 1] ?? ""));
  return [`--model=${model}`, ...others];
}

/** Whether its cost is sure to be known. A model that the host picks itself is looked up once it has spoken. */
export function hasPrice({ agent, price }: Launch): Promise<boolean> {
  return isPriced({ price, listedAs: parseAgent(agent).model });
}
