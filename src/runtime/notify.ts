import { clip } from "../engine/messages/clip.js";
import type { Changes } from "../engine/run/transaction.js";
import { runCommand } from "../process/command.js";
import { messageOf } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { noticeOf } from "../protocol/notices.js";
import type { Env } from "../protocol/operator.js";
import { isAddress } from "../protocol/tools.js";
import type { Secrets } from "../secrets/secrets.js";
import type { RunRecord } from "../store/store.js";
import { inboxEntry } from "./waits.js";

/** Where people reach the daemon. It changes when the daemon is given a public address. */
export interface PublicAddress {
  url: string;
}

const NOTIFY_SECONDS = 60;
/** Systems refuse to start a program with a much longer variable, or with a NUL in one. */
const VARIABLE_MAX = 30_000;

/** Runs the `--notify` command for each event of a commit that a person should hear of. */
export function notify(
  { entries, items }: Changes,
  record: RunRecord,
  userEnv: Env,
  secrets: Secrets,
  address: PublicAddress,
): void {
  const { notify: command, workspace } = record.definition;
  if (command === undefined || isAddress(command)) return;
  for (const { item, event } of entries) {
    const { kind, text } = noticeOf(event) ?? {};
    if (kind === undefined || text === undefined) continue;
    const state = item === null || event.type !== "waiting" ? undefined : items.get(item);
    const waiting = state && inboxEntry(record, secrets, state);
    const env = {
      ...userEnv,
      PAWL_RUN: record.id,
      PAWL_KEY: item ?? "",
      PAWL_EVENT: kind,
      PAWL_MESSAGE: clip(secrets.hide(text), VARIABLE_MAX).replaceAll("\0", " "),
      PAWL_LINK: linkTo(address, record.id, item),
      PAWL_WAIT: waiting?.id ?? "",
      PAWL_ACTION: waiting?.action ? clip(stringify(waiting.action), VARIABLE_MAX) : "",
    };
    runCommand(command, { cwd: workspace, env, seconds: NOTIFY_SECONDS }).then(
      ({ exit, stderr }) => exit !== 0 && console.error(`--notify exited ${exit}: ${secrets.hide(stderr)}`),
      (error) => console.error(`--notify failed: ${messageOf(error)}`),
    );
  }
}

/** The page of an item or a run. It holds no token. */
export function linkTo({ url }: PublicAddress, run: string, key: string | null): string {
  return `${url}/ui/#/runs/${run}${key === null ? "" : `/items?${new URLSearchParams({ key })}`}`;
}
