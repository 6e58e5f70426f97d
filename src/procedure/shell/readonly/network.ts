import type { Arg } from "../words.js";
import { type Check, known, only, type Parsed, WRITES } from "./options.js";

const NOWHERE = /^(-|\/dev\/null)$/;
const WEB_ADDRESS = /^(https?:\/\/|(localhost|127\.0\.0\.1)([:/]|$))/;

/** Whether a header may make a server take a GET for something else. */
export function isMethodOverride(header: Arg | undefined): boolean {
  const name = /^([\w-]+) *:/.exec(header?.head ?? "")?.[1];
  return name === undefined || /method/i.test(name);
}

function whyNotGet({ options, operands }: Parsed, output: RegExp): string | null {
  for (const { name, value } of options) {
    if (output.test(name) && !NOWHERE.test(value?.value ?? "")) return `${name} writes a file`;
    if (/^(-X|--request)$/.test(name) && !/^(GET|HEAD)$/.test(value?.value ?? ""))
      return "only GET and HEAD are known to change nothing";
    if (/^(-H|--header)$/.test(name) && isMethodOverride(value)) return "a header may change the method";
    if (/^(-w|--write-out)$/.test(name) && /^@|%output/.test(value?.value ?? "@")) return `${name} can write a file`;
  }
  const other = operands.find(({ head }) => !WEB_ADDRESS.test(head));
  return other ? `${other.text} must be written out as an http or https address` : null;
}

const SENDS = "sends data";

export const NETWORK: Record<string, Check> = {
  curl: only(
    `-s -S -f -L -l -i -I -v -k -g -N -4 -6 --silent --show-error --fail --fail-with-body --location --include --head
    --verbose --insecure --globoff --compressed --no-buffer --no-progress-meter --http1.1 --http2 -G --get -m= --max-time=
    --connect-timeout= --retry= --retry-delay= --retry-all-errors --retry-connrefused --max-redirs= --noproxy= --resolve=
    -A= --user-agent= -u= --user= -b= --cookie= -e= --referer= -r= --range= -H= --header= -X= --request= -w= --write-out=
    -o= --output= -D= --dump-header= -d= --data= --data-urlencode=`,
    (parsed) => {
      if (parsed.has("-d", "--data", "--data-urlencode") && !parsed.has("-G", "--get"))
        return "data makes it a POST, unless -G is given";
      return whyNotGet(parsed, /^(-[oD]|--output|--dump-header)$/);
    },
    { refused: { "-O": WRITES, "-T": SENDS, "-F": SENDS, "--json": SENDS, "--data-raw": SENDS } },
  ),
  wget: only("-q -S --quiet --server-response --spider -T= --timeout= -t= --tries= --header= -O=", (parsed) =>
    parsed.has("-O", "--spider") ? whyNotGet(parsed, /^-O$/) : "it saves a file, unless -O - is given",
  ),
  nc: only("-z -v -n -4 -6 -w= -G=", ({ has }) => (has("-z") ? null : "it sends data, unless -z is given")),
  ping: known("-c -W -w -t -i -n -q -4 -6"),
  ss: known("-t -u -l -n -p -a -x -e -s -H -4 -6"),
};
