import { type Arg, knownArg } from "../words.js";
import { type Check, only } from "./options.js";
import { whyNotQuery } from "./sql.js";

const SQL_LENGTH_MAX = 10_000;
const SQLITE_COMMAND =
  /^\.(tables?|schema|fullschema|indexes|indices|databases|dbinfo|dump|headers?|mode|width|nullvalue|timer|timeout|show)( [\w %'"*.-]*)?;?$/;
const PSQL_COMMAND = /^\\(d[a-zA-Z]*|l|list|conninfo|x|sf|sv)\+?( [\w ."*]*)?;?$/;
const REDIS_READ =
  /^(ping|info|dbsize|get|mget|exists|type|p?ttl|strlen|keys|[hsz]?scan|h(get|getall|mget|keys|vals|len)|l(len|range|index)|s(members|card|ismember)|z(card|range|revrange|score|count)|x(len|range|revrange))$/i;

/** `own` matches the client's own commands that only show things. */
function whyNotScripts(scripts: ReadonlyArray<Arg | undefined>, own?: RegExp): string | null {
  if (scripts.length === 0) return "its SQL must be given as an argument";
  for (const script of scripts) {
    if (typeof script?.value !== "string") return "its SQL must be written out";
    if (script.value.length > SQL_LENGTH_MAX) return "its SQL is too long to check";
    if (own?.test(script.value)) continue;
    const command = /^\s*(\.\w+|\\[\w!]+)/m.exec(script.value)?.[1];
    const reason = command ? `${command} is not known to be read-only` : whyNotQuery(script.value);
    if (reason) return reason;
  }
  return null;
}

const sqlite: Check = only(
  `--readonly --safe --batch --bail --header --noheader --column --line --list --csv --json --box --table --markdown --tabs
  --quote --separator= --nullvalue= --cmd=`,
  ({ operands: [database, ...scripts], values }) => {
    // A variable that holds a plain name stays one word.
    if (database && !database.single && !/^\$\{?\w+\}?[\w./-]*$/.test(database.text))
      return `${database.text} must be quoted`;
    return whyNotScripts(scripts.length > 0 ? [...values("--cmd"), ...scripts] : [], SQLITE_COMMAND);
  },
);

const mysql: Check = only(
  "-h= -P= -u= -D= -e= -N -B -s -t -r -E --host= --port= --user= --database= --execute= --batch --table --skip-column-names",
  ({ values }) => whyNotScripts(values("-e", "--execute")),
);

export const DATABASES: Record<string, Check> = {
  // Its long options take one dash or two.
  sqlite3: (args, context) =>
    sqlite(
      args.map((arg) => (/^-[a-z]+$/.test(arg.value ?? "") ? knownArg(`-${arg.value}`, arg.text) : arg)),
      context,
    ),
  psql: only(
    `-h= -p= -U= -d= -c= -F= -P= -l -t -A -q -x -X -w --host= --port= --username= --dbname= --command= --list --csv
    --tuples-only --no-align --quiet --expanded --no-psqlrc --no-password`,
    ({ has, values }) => {
      const scripts = values("-c", "--command");
      return scripts.length === 0 && has("-l", "--list") ? null : whyNotScripts(scripts, PSQL_COMMAND);
    },
  ),
  // A password is joined to its option, or asked for.
  mysql: (args, context) =>
    mysql(
      args.filter(
        ({ head, single }, i) =>
          !single || !/^(-p|--password)/.test(head) || /^-[a-zA-Z]*[hPuDe]$|^--[a-z]+$/.test(args[i - 1]?.head ?? ""),
      ),
      context,
    ),
  "redis-cli": only(
    "-h= -p= -n= -a= -u= --raw --no-auth-warning --tls --scan --pattern=",
    ({ has, operands: [verb] }) =>
      (verb ? REDIS_READ.test(verb.value ?? "") : has("--scan")) ? null : "its command is not known to be read-only",
    { optionsFirst: true },
  ),
};
