import type { Arg } from "../words.js";
import { any, type Check, forbid, known, none, only, subcommands } from "./options.js";

/** Clients of containers, clusters, clouds and the machine's own services. */

/** Runs a command in the container that the first operand names. */
const execIn: Check = only(
  "-i -t -T --interactive --tty --no-TTY -u= --user= -w= --workdir=",
  ({ operands: [container, ...argv] }, { run }) =>
    container?.single ? run(argv) : "its container must be written out",
  { optionsFirst: true },
);

const compose: Check = subcommands(
  "docker compose",
  {
    "ps|ls|logs|images|top|port|version": known(
      "-a --all -q --quiet --format --services --status --filter -f --follow -n --tail --since --until -t --timestamps --no-color --no-log-prefix --short",
    ),
    config: known("-q --quiet --services --volumes --images --profiles --format --no-interpolate"),
    exec: execIn,
  },
  "-f= --file= -p= --project-name= --profile= --env-file= --project-directory=",
);

const docker: Check = subcommands(
  "docker",
  {
    "ps|images|logs|inspect|info|version|top|port|stats|history|diff|search": any,
    "container|image|network|volume|context|manifest|service|node ls|list|inspect": any,
    "buildx ls": any,
    "container logs": any,
    "image history": any,
    "system df|info": any,
    "context show": any,
    exec: execIn,
    compose,
  },
  "--context=",
);

const KUBE_PLACE = "-n= --namespace= --context=";
const kubeQuery =
  known(`-n --namespace --context -A --all-namespaces -o -ojson -oyaml -owide -oname --output -l --selector --field-selector -w --watch
  --sort-by --show-labels --no-headers -L --ignore-not-found --raw --request-timeout -c --container --all-containers -f
  --follow -p --previous --tail --since --since-time --timestamps --prefix --containers --recursive --client --short --minify
  --for --timeout --list --as --api-group --namespaced --revision`);
const kubeExec = only(`-i -t -c= --container= ${KUBE_PLACE}`, ({ operands }) =>
  operands.length === 1 && operands[0]?.single ? null : "its pod must be written out",
);

const kubectl: Check = subcommands(
  "kubectl",
  {
    "get|describe|logs|top|events|explain|version|api-resources|api-versions|wait": kubeQuery,
    "config view|current-context|get-contexts|get-clusters": kubeQuery,
    "rollout status|history": kubeQuery,
    "auth can-i|whoami": kubeQuery,
    "cluster-info": only(KUBE_PLACE, none("dump can write files")),
    exec(args, context) {
      const end = args.findIndex(({ value }) => value === "--");
      if (end < 0 || (args[end - 1]?.optionLike && !/^-[it]+$/.test(args[end - 1]?.value ?? "")))
        return "its command must follow --";
      return kubeExec(args.slice(0, end), context) ?? context.run(args.slice(end + 1));
    },
  },
  KUBE_PLACE,
);

/** Many of the other `get-` operations save their answer to a file, and a few make something. */
const AWS_READ =
  /^((describe|list)-[a-z-]+|get-(?!latest-)([a-z-]+-(config|configuration|policy|status|attributes|location)|caller-identity|parameters?|role|user|function|distribution|invalidation|item|log-events|metric-(data|statistics))|head-(object|bucket)|filter-log-events)$/;

const aws: Check = only(
  "--region= --profile= --output= --no-cli-pager",
  ({ operands: [service, operation] }) =>
    service?.value &&
    (AWS_READ.test(operation?.value ?? "") ||
      /^(s3 ls|logs tail|configure (list|get))$/.test(`${service.value} ${operation?.value}`))
      ? null
      : "this aws operation is not known to be read-only",
  { optionsFirst: true },
);

/** A word can hold a second command after a semicolon, or a shell command in a format's #(…). */
function tmuxQuery(check: Check): Check {
  const chains = ({ value }: Arg): boolean => value === null || /;|#\(|#\{[ET]:/.test(value);
  return (args, context) => (args.some(chains) ? "it may hold another command" : check(args, context));
}

const CHANGES_LOGS = "changes the journal";

export const SERVICES: Record<string, Check> = {
  docker,
  podman: docker,
  "docker-compose": compose,
  kubectl,
  helm: subcommands("helm", {
    "list|ls|status|history|get|show|search|version": known(
      "-n --namespace -A --all-namespaces -a --all -o --output --version --versions --revision --short",
    ),
    "repo list": known("-o --output"),
  }),
  terraform: subcommands("terraform", {
    "output|version": known("-json -raw -no-color"),
    "state list|show": known("-no-color"),
    "workspace list|show": known(""),
  }),
  aws,
  systemctl: subcommands(
    "systemctl",
    {
      "status|show|cat|is-active|is-enabled|is-failed|list-units|list-unit-files|list-timers": known(
        "--user --no-pager -l --full -a --all -n --lines -p --property --value -t --type --state --failed -q --quiet --no-legend",
      ),
    },
    "--user --no-pager",
  ),
  journalctl: forbid({
    refused: Object.fromEntries(
      "vacuum-size vacuum-time vacuum-files rotate flush sync relinquish-var smart-relinquish-var setup-keys update-catalog cursor-file"
        .split(" ")
        .map((name) => [`--${name}`, CHANGES_LOGS]),
    ),
  }),
  tmux: subcommands("tmux", {
    "ls|list-sessions|list-windows|list-panes|has-session": tmuxQuery(only("-a -s -t= -F=", () => null)),
    "capture-pane|display-message": tmuxQuery(
      only("-p -e -J -t= -S= -E=", ({ has }) => (has("-p") ? null : "it changes the session, unless -p is given")),
    ),
  }),
  ollama: subcommands("ollama", { "list|ls|ps|show": any }),
};
