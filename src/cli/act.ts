import { InputError } from "../protocol/errors.js";
import type { PersonAct } from "../protocol/events.js";
import { parseJson } from "../protocol/json.js";
import { oneLine } from "../report/text.js";
import { connectAsPerson, type Printing, person, print } from "./common.js";

/** What a person can do to an item: approve, reject, answer, resolve, skip, retry and abort. */

export interface ActFlags extends Printing {
  run?: string;
  ran?: boolean;
  notRun?: boolean;
  result?: string;
  from?: string;
  keepFiles?: boolean;
}

export async function act(
  name: PersonAct["act"],
  key: string | undefined,
  words: string[],
  flags: ActFlags,
): Promise<number> {
  const operator = connectAsPerson();
  const text = words.join(" ").trim() || undefined;
  const { run } = await operator.call("status", { run: flags.run });
  if (key === undefined) {
    print(
      flags,
      await operator.call("abort", { run, by: person() }),
      `Run ${run} is stopped, and its work is kept. To carry on: pawl resume ${run}`,
    );
    return 0;
  }
  const result = await operator.call("act", { run, key, act: actOf(name, text, flags), by: person() });
  const { status } = await operator.call("status", { run });
  const next = result.status === "pending" && status === "incomplete" ? ` To carry on: pawl resume ${run}` : "";
  print(flags, result, `${oneLine(key)} is now ${result.status}.${next}`);
  return 0;
}

function actOf(
  act: PersonAct["act"],
  text: string | undefined,
  { ran, notRun, result, from, keepFiles }: ActFlags,
): PersonAct {
  if (act === "answer") {
    if (text === undefined) throw new InputError("the answer is empty");
    return { act, text };
  }
  if (keepFiles && from === undefined) throw new InputError("--keep-files goes with --from");
  if (act === "retry") return { act, text, from, keepFiles };
  if (act !== "resolve") return { act, text };
  if (Boolean(ran) === Boolean(notRun))
    throw new InputError("find out whether the call took effect, then pass --ran or --not-run");
  if (notRun && result !== undefined) throw new InputError("a call that did not run has no --result");
  return { act, ran: Boolean(ran), text, result: result === undefined ? undefined : (parseJson(result) ?? result) };
}
