import { bareName } from "../../procedure/tools.js";
import { isObject, type Json } from "../../protocol/json.js";
import { parseResult } from "./evidence.js";
import type { OpenCall } from "./state.js";

/**
 * Whether a failed call was turned down, and so had no effect. A wrong "yes" pays twice and a wrong "no" only asks a
 * person, so doubt always wins. The signs are matched against lower-case words: `ReadTimeout` is "read timeout".
 */

export interface Failure {
  /** The error's own text, or the result that stands for an error. */
  said: Json;
  /** Its code, its status and its causes. */
  detail?: Json;
  /** The caller or the tool's contract says that this error is the tool's own refusal. */
  vouched: boolean;
}

/** The words that come before an HTTP status, so that an amount of 500 or an order 404 is not taken for one. */
const STATUS = String.raw`(?:^|\b(?:https?(?:/[\d.]+)?|status|code|error|upstream|returned|responded(?: with)?|response|got|received|failed with)\W{0,4})`;

/** The answer was lost, or the other side broke, at a point that nobody knows. */
const DOUBT = anyOf(
  /\btime[ds]?[ -]?outs?\b|\bdeadline\b|\btook too long\b|\bno (answer|reply|response)\b|\b(not|n't|never) (answer|reply|respond)/,
  /\be(conn\w+|timedout|sockettimedout|pipe|hostunreach|hostdown|net(down|reset|unreach)|notfound|ai again|io|nospc|nomem)\b/,
  /\b(connection|socket|stream|transport|channel|pipe|network|tls|ssl|protocol)\b[^.\n]{0,40}\b(reset|closed|lost|refused|dropped|broken?|ended|terminated|interrupted|fail\w*|error|exception)\b/,
  /\b(lost|closed|dropped|broken|reset)\b[^.\n]{0,20}\b(connection|socket|stream|pipe)\b|\b(connect|read|write|socket|network) (error|exception)\b/,
  /\breset by peer\b|\bh[au]ng up\b|\bdisconnected\b|\bunreachable\b|\bother side closed\b|\bpremature|\b(fetch failed|failed to fetch)\b|\beof\b|\bincomplete (read|chunked)\b|\bund err\b/,
  /\babort(ed| error)\b|\binterrupt(ed)?\b|\bkilled\b|\bsig(kill|term|segv|abrt)\b|\bsignal\W+\d|\bexit (code|status)\W+(124|13[0479]|143)\b|^(\w* ?error: )?terminated$/,
  /\b(request|operation|call|context|task) (was |has been )?cancell?ed\b|\bcancell?ed error\b/,
  /\binternal (\w+ )?(error|failure|exception)\b|\bserver (error|fault)\b|\bbad gateway\b|\bgateway error\b|\boverloaded\b|\bcrash|\bpanic|\bout of memory\b|\bdeadlock|\bwent wrong\b/,
  /\b(service|server|backend|upstream) (is |has )?(not available|down|error|fail\w*|closed|gone away|went away)\b|\bno healthy\b/,
  /\bunavailable\b|\b(not|n't|cannot|unable to|failed to) (reach|connect)\b|\b(unknown|unexpected|unhandled) (error|exception|outcome|result|state)\b/,
  /\b(outcome|result|status|state)\W+(is )?(unknown|unclear|uncertain|pending|processing)\b|\bindeterminate\b|\bunconfirmed\b|\b(not|n't|unable to) confirm\b/,
  /\b(may|might|could) (or may not |already |still )?have\b|\bin progress\b|\bstill (running|processing|pending)\b|\bpartial(ly)? (appl|complet|succe|fail|process)/,
  /\b(succeeded|successful(ly)?|completed|created|charged|refunded|paid|sent|posted|applied|saved|went through)\b[^.\n]{0,60}\b(but|however)\b/,
  // The tool ran, and it is its answer that was found wanting.
  /\b(output|response|result) validation\b|\b(invalid|malformed|unexpected|empty|bad) (\S+ ){0,2}(output|response|reply|result|structured content)\b|\bstructured content\b|\boutput schema\b/,
  /\b(parse|parsing|decode|decoding|read|reading) (the )?(response|reply|body)\b/,
  /\btraceback \(most recent|\n[ \t]+at .{1,300}:\d+/,
  // This is how a Python server words an exception that has no message, as a client's timeout has none.
  /^error (executing|calling) tool \S*:?$/m,
  /-32(001|603)\b/,
  new RegExp(String.raw`${STATUS}(5\d\d|408|499)\b(?![.,]\d)`, "m"),
);

/** The tool's own code broke, perhaps after it had acted. Whatever else such an error says is about that code. */
const CRASH = anyOf(
  /\b(type|reference|syntax|key|index|attribute|name|assertion|null pointer|file not found|permission|os|json ?decode|zod) (error|exception)\b/,
  /\bcannot read propert|\bis not (a function|defined|iterable|valid json)\b|\bhas no attribute\b|\bunexpected (token|end)\b|\be(noent|acces|perm)\b|\[errno \d/,
  /\binvalid (literal|operation|isoformat|time value|date|url|start byte|continuation byte|state error)\b|\b(module not found|import|unicode \w+) error\b/,
  // Pydantic names what it was checking, and only a check of the arguments comes before the work.
  /\bvalidation errors? for (?![\w ]{0,80}(arguments|input|request|params|args)$|call\[)/m,
);

const REFUSAL = anyOf(
  /\b(declined?|denied|refused|rejected|forbidden|unauthori[sz]ed|unauthenticated|ineligible|unsupported|unprocessable|insufficient|invalid|validation|duplicate|expired|frozen)\b/,
  /\b(not|n't) (found|exist|allowed|permitted|authori[sz]ed|eligible|supported|enough|refundable|(a )?valid)\b|\bno such\b|\bunknown (tool|method|argument|parameter|field|order|account|customer|user|id)\b/,
  /\b(is|are|field) required\b|\bmissing (required|argument|parameter|field)|\bmust (not )?(be|have)\b|\bexceeds?\b|\b(limit|quota) (exceeded|reached)\b|\balready\b/,
  /\bbad request\b|\bpayment required\b|\btoo many requests\b|\brate limit|\bprecondition\b|\bnothing was (charged|changed|done|paid|sent)\b/,
  /-32(60[012]|700)\b/,
  /\b(https?(\/[\d.]+)?|status|code)( error)?\W{0,4}4\d\d\b/,
  // With no such word before it, a number that a word follows may be an amount.
  new RegExp(String.raw`${STATUS}4\d\d\b(?![.,]\d| (?!client error|conflict|gone|from)\S)`, "m"),
);

const OUTAGE = anyOf(new RegExp(String.raw`${STATUS}(5\d\d|408|429)\b(?![.,]\d)`, "m"));

/** Whether an error has an HTTP status which says that the service could not answer just now. */
export function isOutage(error: string): boolean {
  return OUTAGE(wordsOf(error));
}

export function wasTurnedDown({ tool, args }: Pick<OpenCall, "tool" | "args">, failure: Failure): boolean {
  const name = wordsOf(bareName(tool));
  // Errors repeat the tool's name, and `set_timeout` is no timeout.
  const read = (value: Json): string => without(wordsOf(value), name.includes(" ") ? [name] : []);
  const [said, detail] = [read(failure.said), read(failure.detail ?? null)];
  if (DOUBT(said) || DOUBT(detail) || CRASH(said)) return false;
  // A tool that catches a failed lookup and refuses on purpose has that lookup among its causes.
  if (failure.vouched) return true;
  // They quote its arguments too, and a reason of "not found" is no refusal.
  const quotes = textsIn(args).flatMap((text) => [`"${wordsOf(text)}"`, `'${wordsOf(text)}'`]);
  const echoes = [name, ...quotes].filter(REFUSAL);
  return !CRASH(detail) && REFUSAL(without(`${said}\n${detail}`, echoes));
}

function anyOf(...signs: RegExp[]): (words: string) => boolean {
  return (words) => signs.some((sign) => sign.test(words));
}

function without(words: string, phrases: readonly string[]): string {
  return phrases.reduce((rest, phrase) => rest.replaceAll(phrase, "…"), words);
}

function textsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(textsIn) : [];
}

function wordsOf(value: Json): string {
  const parsed = typeof value === "string" && /^\s*[[{]/.test(value) ? parseResult(value) : value;
  return statementsOf(parsed, "")
    .map((line) => line.trim())
    .join("\n")
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_/g, " ")
    .toLowerCase();
}

/** What a value states. A field's name states nothing by itself: `"timeout": false` is no timeout. */
function statementsOf(value: Json, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((part) => statementsOf(part, key));
  if (isObject(value)) return Object.entries(value).flatMap(([name, part]) => statementsOf(part, name));
  if (value === true) return [key];
  if (value === null || value === false) return [];
  if (/(status|code|outcome)$/i.test(key)) return [`status ${value}`];
  return typeof value === "string" && (key === "" || !/^[\d.]+$/.test(value)) ? [value] : [];
}
