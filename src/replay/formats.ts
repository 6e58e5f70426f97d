import { type History, objectsIn, type Recording } from "../hosts/history.js";
import { HOSTS } from "../hosts/registry.js";
import { InputError } from "../protocol/errors.js";
import type { Json, JsonObject } from "../protocol/json.js";
import { fromLog, isLogRow } from "./log.js";
import { fromMessages, isMessage, type Translate } from "./messages.js";
import { conversationIn, recordsIn } from "./records.js";
import { rowsOf } from "./rows.js";
import type { Trace } from "./trace.js";

/** Tells which format a file is in, and hands it to that format's reader. */

export function loadHistories(): Promise<History[]> {
  return Promise.all(HOSTS.map(async (host) => (await host.history()).history));
}

/** The conversations in a file. Where it has several, they are `FILE#1` and so on. */
export function tracesIn(name: string, text: string, histories: History[], warn: (text: string) => void): Trace[] {
  const bare = histories.reduce((rest, { banner }) => (banner ? rest.replace(banner, "") : rest), text);
  const { rows, torn } = rowsOf(name, bare, warn);
  const recordings = recordingsIn(name, rows, histories);
  return recordings.map((recording, i) => ({
    ...recording,
    name: recordings.length > 1 ? `${name}#${i + 1}` : name,
    unread: i === 0 ? [...torn, ...recording.unread] : recording.unread,
  }));
}

function recordingsIn(name: string, rows: Json[], histories: History[]): Recording[] {
  if (rows.some(isLogRow)) return [{ moves: fromLog(rows.filter(isLogRow)), unread: [] }];
  const whole = recordingOf(name, objectsIn(rows), histories);
  if (whole) return [whole];
  const recordings = recordsIn(rows).map((record) => {
    const transcript = recordingOf(name, objectsIn([record]), histories);
    if (transcript) return transcript;
    const found = conversationIn(record);
    const recording = found && recordingOf(name, found.rows, histories);
    return recording && { ...recording, unread: [...recording.unread, ...found.unread] };
  });
  if (!recordings.some(Boolean)) {
    const hosts = HOSTS.map(({ title }) => title);
    throw new InputError(
      `${name} holds no conversation. Give a transcript (${hosts.join(", ")}), a list of messages, or what \`pawl log --json\` prints.`,
    );
  }
  return recordings.map((recording) => recording ?? { moves: [], unread: ["an entry that holds no conversation"] });
}

function recordingOf(name: string, rows: JsonObject[], histories: History[]): Recording | undefined {
  for (const history of histories) {
    const recording = history.read(rows, name);
    if (recording) return recording;
  }
  // A list of messages may be what a host sent its provider.
  const translate: Translate = histories.find(({ callsOf }) => callsOf)?.callsOf ?? ((tool, args) => [{ tool, args }]);
  return rows.some(isMessage) ? fromMessages(rows, translate) : undefined;
}
