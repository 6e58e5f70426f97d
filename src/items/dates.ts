const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME = /(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)? *([ap]m)? *(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$/i;

/** The ISO 8601 form of `text` when its day and month come in `order` (`dmy` or `mdy`), or undefined if it is no date. */
export function readDate(text: string, order: string): string | undefined {
  const clock = TIME.exec(text);
  const day = readDay(text.slice(0, clock?.index), order);
  if (!clock || day === undefined) return day;
  const time = readTime(clock);
  return time && `${day}T${time}`;
}

function readDay(text: string, order: string): string | undefined {
  const parts = text.toLowerCase().split(/[-/., ]+/);
  const [a = "", b = "", c = ""] = parts.map((part) => part.replace(/(?<=\d)(st|nd|rd|th)$/, ""));
  if (parts.length !== 3) return undefined;
  if (/^\d{4}$/.test(a)) return calendarDay(a, b, c);
  const monthFirst = /^\D/.test(a) || (order === "mdy" && /^\d/.test(b));
  return monthFirst ? calendarDay(c, a, b) : calendarDay(c, b, a);
}

function calendarDay(year: string, month: string, day: string): string | undefined {
  const named = month.length >= 3 ? MONTHS.findIndex((name) => name.startsWith(month)) + 1 : 0;
  const iso = `${year}-${pad(named || month)}-${pad(day)}`;
  if (!/^\d{4}-\d\d-\d\d$/.test(iso)) return undefined;
  // Date rolls 30 February over into March, so only a day that comes back unchanged is real.
  return new Date(iso).toJSON()?.startsWith(iso) ? iso : undefined;
}

function readTime([, hours, minutes, seconds = "00", fraction = "", half, zone = ""]: string[]): string | undefined {
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const offset = zone
    .replace(/^([-+]\d\d):?(\d\d)?$/, (_, whole: string, part = "00") => `${whole}:${part}`)
    .replace(/^([a-z]+|[-+]00:00)$/i, "Z");
  return `${pad(hour)}:${minutes}:${seconds}${fraction.replace(",", ".")}${offset}`;
}

function pad(part: string | number): string {
  return String(part).padStart(2, "0");
}
