import type { Arg } from "../words.js";
import { isMethodOverride } from "./network.js";
import { type Check, only, subcommands } from "./options.js";

/** No option of these writes, so a word that only the shell could tell does no harm. */
const shows: Check = (args) => (args.some(({ value }) => value === "--web") ? "--web opens a browser" : null);

const api: Check = only(
  `-i --include --paginate --slurp --silent --verbose -q= --jq= -t= --template= -H= --header= -p= --preview= --hostname=
  -X= --method= -f= -F= --field= --raw-field=`,
  ({ operands, values }) => {
    const fields = values("-f", "-F", "--field", "--raw-field");
    const methods = values("-X", "--method").map((arg) => arg?.value?.toUpperCase());
    if (values("-H", "--header").some(isMethodOverride)) return "a header may change the method";
    if (operands.length === 1 && operands[0]?.value === "graphql") return graphql(fields);
    if (methods.some((method) => method !== "GET" && method !== "HEAD")) return "only GET is known to change nothing";
    return methods.length === 0 && fields.length > 0 ? "a field makes it a POST, unless -X GET is given" : null;
  },
  { refused: { "--input": "sends a body" } },
);

function graphql(fields: ReadonlyArray<Arg | undefined>): string | null {
  for (const field of fields) {
    if (/^(?!query\b)[\w[\]]+=/.test(field?.head ?? "")) continue;
    if (!field?.value || field.value.startsWith("query=@")) return "its query must be written out";
    if (/\bmutation\b/.test(field.value)) return "a mutation changes things";
  }
  return null;
}

export const gh: Check = subcommands(
  "gh",
  {
    "pr view|list|ls|diff|checks|status": shows,
    "issue view|list|ls|status": shows,
    "run view|list|ls|watch": shows,
    "repo|release|workflow|gist|project|ruleset view|list|ls": shows,
    "label|secret|variable|cache|extension|alias|org|ssh-key|gpg-key|codespace|config list|ls": shows,
    "project item-list|field-list": shows,
    "variable|config get": shows,
    "search code|commits|issues|prs|repos": shows,
    "auth status": shows,
    "status|version|help": shows,
    api,
  },
  "-R= --repo=",
);
