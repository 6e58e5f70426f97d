/** The number that `text` spells when `decimal` is its decimal mark, or undefined if it spells none. */
export function readNumber(text: string, decimal: string): number | undefined {
  const signed = text
    .replace("\u2212", "-")
    .replace(/^\((.*)\)$/, "-$1")
    .replace(/^(.*\d)-$/, "-$1");
  const [, sign = "", digits = "", exponent = ""] = /^([-+]?)([\d.,'’ ]+)(e[-+]?\d+)?$/i.exec(signed) ?? [];
  const [whole = "", fraction = "", extra] = digits.split(decimal);
  if (extra !== undefined || !/^\d*$/.test(fraction) || whole + fraction === "") return undefined;
  // Thousands come in threes, or in twos before the last group as in India. So 1,5 and 0,125 can't be grouped.
  const grouped = /^[1-9]\d{0,2}(\D)(\d{3}\1)*\d{3}$|^[1-9]\d?(,\d\d)+,\d{3}$/.test(whole);
  if (!grouped && !/^\d*$/.test(whole)) return undefined;
  const number = Number(`${sign}${whole.replace(/\D/g, "")}.${fraction}${exponent}`);
  return Number.isFinite(number) ? number : undefined;
}
