import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { stringify } from "yaml";
import { analysisApi } from "../../dist/api/analysis-api.js";
import { operatorApi } from "../../dist/api/operator-api.js";
import { parseRequest } from "../../dist/protocol/agent-schemas.js";
import { Sessions } from "../../dist/runtime/sessions.js";
import { Store } from "../../dist/store/store.js";
import { runTotals } from "../../dist/store/totals.js";
import { Projector } from "../../dist/views/projector.js";

const DISPATCH = { fresh: 1, upTo: null, runner: null };

/** Writes files under a folder. Null removes one. */
export function put(root, files) {
  for (const [name, text] of Object.entries(files)) {
    const path = resolve(root, name);
    if (text === null) rmSync(path, { recursive: true, force: true });
    else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }
}

/** The daemon's insides in this process, on a real folder with real git. `opened` hears of each run that is opened. */
export function openDesk(files = {}, { repository = true, onDisk = false, opened = () => {} } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-test-")));
  const [work, home] = [join(root, "work"), join(root, "state")];
  for (const folder of [work, home]) mkdirSync(folder);
  writeFileSync(join(root, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: root };
  const store = new Store(onDisk ? join(home, "pawl.db") : ":memory:");
  let [sessions, operator, analysis, ids] = [undefined, undefined, undefined, 0];
  function start() {
    sessions = new Sessions(store, home);
    operator = operatorApi(sessions, { url: "", hooked: () => false, stop() {} });
    analysis = analysisApi(sessions, operator, async (run) => {
      // Closing it brings the totals up to date.
      await new Projector(sessions).close();
      return runTotals(store, sessions.named(run).record.number);
    });
  }

  const desk = {
    root,
    work,
    home,
    env,
    store,
    sessions: () => sessions,
    write: (more) => put(work, more),
    read: (name) => (existsSync(resolve(work, name)) ? readFileSync(resolve(work, name), "utf8") : undefined),
    sh: (command, cwd = work) => execFileSync("sh", ["-ec", command], { cwd, env, encoding: "utf8", stdio: "pipe" }),
    /** Opens a run. `includes` are the procedures that it hands work to. */
    async open(procedure, keys = ["A"], { includes = {}, workspace = work } = {}) {
      const text = (name, body) => stringify({ pawl: 1, name, ...body });
      const included = Object.entries(includes).map(([name, body]) => [name, text(name, body)]);
      const source = { name: "test.yaml", text: text("test", procedure), includes: Object.fromEntries(included) };
      const { run, warnings } = await operator.open({
        definition: { source, directory: workspace, workspace, sources: [], params: procedure.params ?? {} },
        items: keys.map((key) => ({ key, data: { id: key } })),
        dispatch: DISPATCH,
        env,
        strict: true,
      });
      opened(sessions.find(run));
      return Object.assign(runOf(run, workspace), { id: run, warnings });
    },
    /** As after a crash: all that is left is the store and the files. */
    async restart() {
      const runs = sessions.all().map(({ record }) => record.id);
      await Promise.all(sessions.all().map((session) => session.close()));
      start();
      for (const session of runs.map((run) => sessions.find(run))) {
        session.environment.env = env;
        opened(session);
      }
    },
    async close() {
      await Promise.all(sessions.all().map((session) => session.close()));
      store.close();
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  function runOf(run, workspace) {
    const self = {
      session: () => sessions.find(run),
      call: async (route, request = {}) =>
        (operator[route] ?? analysis[route])({ run, by: "tester", ...request }, { role: "operator" }),
      resume: (more) => self.call("resume", { dispatch: DISPATCH, env, ...more }),
      act: (key, act, more) => self.call("act", { key, act: { act, ...more } }),
      item: (key = "A") => self.session().repository.item(key),
      events: (type) =>
        store
          .log(self.session().record.number, 0, -1)
          .flatMap(({ item, event }) => (event.type === type ? { item, ...event } : [])),
      /** The next write of several files in the workspace fails at the file `path`. If `fatal`, the daemon dies there. */
      failBefore(path, fatal = false) {
        const { snapshots, writer, layout } = self.session().worktrees;
        const run = snapshots.run.bind(snapshots);
        snapshots.run = async (args, folder, ...rest) => {
          const output = await run(args, folder, ...rest);
          if (args[0] !== "checkout-index" || folder.path !== `${layout.folder(null).index}.staged`) return output;
          rmSync(join(folder.path, path));
          delete snapshots.run;
          if (fatal) writer.recover = () => Promise.reject(new Error("the daemon has died"));
          return output;
        };
      },
      /** An agent that has been handed an item. */
      async agent() {
        const agent = `agent${++ids}`;
        const send = (route, body = {}) => self.session().run.handle(parseRequest(route, { agent, ...body }));
        const brief = await send("brief");
        const folder = brief.workspace ?? workspace;
        async function call(tool, args, effect = () => {}) {
          const id = `call${++ids}`;
          const reply = await send("before", { id, tool, args });
          if (!reply.ok) throw new Error(reply.message);
          return send("after", { id, result: effect() ?? "ok" });
        }
        return {
          brief,
          folder,
          send,
          call,
          async edit(edits) {
            for (const [path, text] of Object.entries(edits))
              await call("edit", { path }, () => put(folder, { [path]: text }));
          },
          shell: (command) => call("shell", { command }, () => desk.sh(command, folder)),
          advance: (on) => send("advance", { id: `call${++ids}`, on }),
          ask: () => send("ask", { id: `call${++ids}`, text: "May I go on?" }),
          stop: () => send("stop"),
        };
      },
    };
    return self;
  }

  start();
  put(work, files);
  if (repository) desk.sh("git init -qb main && git add -A && git commit -qm Start --allow-empty");
  return desk;
}
