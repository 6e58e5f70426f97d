import { existsSync, mkdirSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { writeWhole } from "../process/rename.js";
import type { Env } from "../protocol/operator.js";
import { lies, realOf } from "./pointers.js";

/** The variables by which programs find code. */
const SEARCH_PATHS =
  /PATH$|^(VIRTUAL_ENV|CONDA_PREFIX|UV_PROJECT_ENVIRONMENT|PYTHONHOME|PERL5LIB|RUBYLIB|BUNDLE_GEMFILE|PWD|INIT_CWD)$/i;

/**
 * Python runs this on starting. A virtual environment outside the project can't be changed for a worktree, and neither
 * can a system's packages, so their editable installs are redirected once they are loaded.
 */
const SITE_CUSTOMIZE = `import os, sys


def _redirect(workspace, worktree):
    def moved(path):
        real = os.path.realpath(path) + os.sep
        if not os.path.isabs(path) or not real.startswith(workspace + os.sep) or real.startswith(worktree + os.sep):
            return path
        twin = os.path.normpath(worktree + real[len(workspace):])
        shared = os.path.realpath(twin) + os.sep == real
        return path if shared or (os.path.isdir(path) and not os.path.exists(twin) and "-packages" in path) else twin

    sys.path[:] = [moved(path) for path in sys.path]
    for finder in sys.meta_path:
        module = sys.modules.get(getattr(finder, "__module__", ""))
        tables = [getattr(finder, "_redirections", None)]
        if getattr(module, "__name__", "").startswith("__editable__"):
            tables += [getattr(module, "MAPPING", None), getattr(module, "NAMESPACES", None)]
        for table in filter(None, tables):
            for name, paths in table.items():
                table[name] = moved(paths) if isinstance(paths, str) else [moved(path) for path in paths]


if "PAWL_WORKTREE" in os.environ:
    _redirect(os.environ["PAWL_WORKTREE_OF"], os.environ["PAWL_WORKTREE"])

# The installation's own sitecustomize, if it has one, still runs.
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
_self = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = _self
`;

/** The environment for a command in a worktree, in which what led to the workspace's code leads to the worktree's. */
export function worktreeEnv(env: Env, workspace: string, worktree: string): Env {
  const moved = (path: string): string => {
    if (!isAbsolute(path)) return path;
    const within = [path, realOf(path)].find((each) => lies(each, workspace) && !lies(each, worktree));
    const twin = within && join(worktree, relative(workspace, within));
    // A folder that the worktree lacks is an ignored one, such as one of installed tools.
    return twin && (existsSync(twin) || !existsSync(path)) ? twin : path;
  };
  const entries = Object.entries(env).map(([name, value]) => [
    name,
    SEARCH_PATHS.test(name) ? value?.split(delimiter).map(moved).join(delimiter) : value,
  ]);
  const result: Env = Object.fromEntries(entries);
  const hooks = join(dirname(dirname(worktree)), "python");
  if (!existsSync(join(hooks, "sitecustomize.py"))) {
    mkdirSync(hooks, { recursive: true });
    writeWhole(join(hooks, "sitecustomize.py"), SITE_CUSTOMIZE);
  }
  const PYTHONPATH = [hooks, result.PYTHONPATH].filter(Boolean).join(delimiter);
  return { ...result, PYTHONPATH, PAWL_WORKTREE: worktree, PAWL_WORKTREE_OF: workspace };
}
