import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join, relative } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { fullName } from "../engine/item/gate.js";
import { checkApis } from "../mcp/openapi/usable.js";
import { Servers } from "../mcp/upstream/servers.js";
import { family, statesOf, usesFolder } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import { compilePinned } from "../procedure/source.js";
import { InputError, missingWorkspace } from "../protocol/errors.js";
import type { Revision } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { Env, OperatorRequest, RunDefinition } from "../protocol/operator.js";
import { suggest } from "../protocol/suggest.js";
import { runsWithSlug } from "../store/runs.js";
import type { RunRecord, Store } from "../store/store.js";
import { lies } from "../workspace/pointers.js";
import { doneBefore, procedureName } from "./done-before.js";
import { itemsInFile } from "./item-file.js";
import type { PublicAddress } from "./notify.js";
import { openRepository, type StoredRun } from "./repository.js";
import { type Environment, Session } from "./session.js";

/** What a session is made of. */
interface Parts {
  record: RunRecord;
  procedure: Procedure;
  servers: Servers;
  environment: Environment;
  repository: StoredRun;
}

/** Of each queue. More would push the first out of the cache again. */
const PREPARED_MAX = 150;

/** The runs of one store, opened as they are asked for. */
export class Sessions {
  private readonly open = new Map<string, Session>();
  private readonly prepared = new Map<string, { parts: Parts; ready: Promise<void> }>();

  constructor(
    readonly store: Store,
    readonly home: string,
    readonly address: PublicAddress = { url: "" },
  ) {}

  all(): Session[] {
    return [...this.open.values()];
  }

  /** `warn` is told of what doesn't keep the run from opening. */
  async create(
    { definition, items, dispatch, env, strict }: OperatorRequest<"open">,
    warn = (_: string): void => {},
  ): Promise<Session> {
    const procedure = compilePinned(definition.source);
    const environment = { env };
    const servers = serversOf(procedure, definition.directory, environment, this.home);
    try {
      const catalog = await catalogOf(servers, procedure, strict);
      const given = (): Iterable<Item> => ("file" in items ? itemsInFile(items.file) : items);
      const done = definition.skipDone
        ? doneBefore(
            this.store,
            definition,
            Array.from(given(), ({ key }) => key),
          )
        : undefined;
      if (done?.size)
        warn(`--skip-done leaves out ${done.size} item${done.size === 1 ? "" : "s"} that an earlier run has done.`);
      const batch = function* (): Iterable<Item> {
        for (const item of given()) if (!done?.has(item.key)) yield item;
      };
      const run = { id: newRunId(procedure.name), token: newToken(), definition: { ...definition, catalog } };
      if (procedure.commit && !definition.observe) {
        const hidden = (text: string): string => servers.secrets.hide(text);
        const { prepareCommits } = await import("./trial.js");
        run.definition.head = await prepareCommits({
          run,
          procedure,
          batch,
          home: this.home,
          env,
          warn: (text) => warn(hidden(text)),
        });
      }
      const record = this.store.createRun(run, batch(), servers.secrets.seal(dispatch), Date.now());
      const repository = openRepository(this.store, record, procedure, servers.secrets);
      return this.keep({ record, procedure, servers, environment, repository });
    } catch (error) {
      await servers.close();
      throw error;
    }
  }

  find(id: string): Session | undefined {
    const known = this.open.get(id);
    const parts = known ? undefined : (this.store.run(id) && this.prepared.get(id)?.parts) || this.partsOf(id);
    return parts ? this.keep(parts) : known;
  }

  /**
   * Opening a run reads the items that were under way. This reads them beforehand, a page at a time, so that `find`
   * holds nobody up. Undefined if there is nothing to wait for. Whatever is wrong with the run is for `find` to report.
   */
  prepare(id: string): Promise<unknown> | undefined {
    if (this.open.has(id)) return undefined;
    const known = this.prepared.get(id);
    if (known) return known.ready;
    const load = async (): Promise<void> => {
      const parts = this.partsOf(id);
      if (!parts) return;
      const ready = loadUnderWay(parts.repository, () => !this.open.has(id)).catch(() => {});
      this.prepared.set(id, { parts, ready });
      await ready;
    };
    return load().catch(() => {});
  }

  /** The run that a person means: the one named, or the latest. */
  named(id = this.store.latestRunIds(1)[0]): Session {
    if (id === undefined) throw new InputError("there are no runs yet. Start one with `pawl run`.");
    const session = this.find(id);
    if (!session)
      throw new InputError(
        `there is no run "${id}": ${suggest(id, this.store.latestRunIds(10)).replace("remove it", "there are none yet")}`,
        "no-run",
      );
    session.watch();
    return session;
  }

  /** A run by its id, or a procedure's run by the procedure's name, which stays the same from one run to the next. */
  addressed(name: string): Session | undefined {
    const { store } = this;
    if (store.run(name)) return this.named(name);
    // Procedures can share a slug, so a name that is not itself one must match in full.
    const ids = runsWithSlug(store, slugOf(name));
    const id =
      ids.find((one) => procedureName((store.run(one) as RunRecord).definition.source) === name) ??
      (slugOf(name) === name ? ids[0] : undefined);
    return id === undefined ? undefined : this.named(id);
  }

  /** The tools that a revision's servers offer. They are started apart, so that a fault in it changes nothing. */
  async catalogFor({ directory }: Pick<Revision, "directory">, procedure: Procedure, env: Env): Promise<string[]> {
    const servers = serversOf(procedure, directory, { env }, this.home);
    return catalogOf(servers, procedure, true).finally(() => servers.close());
  }

  /** Wakes the items, of any run, that wait on these `once` records. */
  recordsChanged(ids: readonly string[]): void {
    for (const { waits } of this.open.values()) waits.recordsChanged(ids);
  }

  /** Frees a run's servers and memory. It opens again when it is next asked for. */
  async release(session: Session): Promise<void> {
    this.open.delete(session.record.id);
    await session.close();
  }

  /** The session with its workspace at `moved`, if that is given. Throws if the folder is missing and the run needs it. */
  async locate(session: Session, moved: string | undefined, driven: boolean): Promise<Session> {
    const { id, definition } = session.record;
    const workspace = moved ?? definition.workspace;
    const needed = driven || moved !== undefined || usesFolder(session.procedure);
    if (needed && !statSync(workspace, { throwIfNoEntry: false })?.isDirectory())
      throw new InputError(missingWorkspace(id, workspace));
    if (workspace === definition.workspace) return session;
    session.run.execute({ type: "move_workspace", workspace });
    await this.release(session);
    return this.named(id);
  }

  private partsOf(id: string): Parts | undefined {
    const pinned = this.store.run(id);
    if (!pinned) return undefined;
    const record = {
      ...pinned,
      definition: relocated(pinned.definition, this.store.runState(pinned.number).workspace),
    };
    const procedure = compilePinned(record.definition.source);
    const environment = { env: process.env };
    const servers = serversOf(procedure, record.definition.directory, environment, this.home);
    const repository = openRepository(this.store, record, procedure, servers.secrets);
    return { record, procedure, servers, environment, repository };
  }

  private keep({ record, procedure, servers, environment, repository }: Parts): Session {
    this.prepared.delete(record.id);
    const session = new Session(
      this.store,
      record,
      procedure,
      this.home,
      servers,
      environment,
      this.address,
      repository,
    );
    this.open.set(record.id, session);
    session.run.events.on("commit", ({ entries }) => {
      const ids = entries.flatMap(({ event }) =>
        event.type === "holds_changed" && event.status !== "open" ? event.holds.map(({ id }) => id) : [],
      );
      // The other listeners have yet to hear of this commit.
      if (ids.length > 0) setImmediate(() => this.recordsChanged(ids));
    });
    return session;
  }
}

async function loadUnderWay(repository: StoredRun, wanted: () => boolean): Promise<void> {
  for (const key of repository.keys(["fresh", "started", "paused", "waiting", "answered", "active"], PREPARED_MAX)) {
    await breathe();
    if (wanted()) await repository.load(key);
  }
}

export function newToken(): string {
  return randomBytes(24).toString("base64url");
}

function newRunId(name: string): string {
  return `${slugOf(name)}-${randomBytes(4).toString("hex")}`;
}

function slugOf(name: string): string {
  const slug = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 30)
    .replace(/^-|-$/g, "");
  return slug || "run";
}

async function catalogOf(servers: Servers, procedure: Procedure, strict: boolean): Promise<string[]> {
  const { tools, problems } = await servers.catalog();
  if (strict && problems.length > 0) throw new InputError(problems.join("\n"));
  const catalog = [...tools.keys()];
  checkApis(procedure, tools);
  if (problems.length === 0) checkSteps(procedure, catalog);
  return catalog;
}

function serversOf(procedure: Procedure, directory: string, environment: Environment, home: string): Servers {
  return new Servers(procedure.servers, directory, () => environment.env, home);
}

/** What lay inside the workspace has moved with it. */
function relocated(definition: RunDefinition, workspace = definition.workspace): RunDefinition {
  const move = (path: string): string =>
    lies(path, definition.workspace) ? join(workspace, relative(definition.workspace, path)) : path;
  return { ...definition, workspace, directory: move(definition.directory), sources: definition.sources.map(move) };
}

function checkSteps(procedure: Procedure, catalog: string[]): void {
  for (const state of statesOf(family(procedure))) {
    for (const step of state.enter) {
      if (step.kind !== "call" || catalog.includes(fullName({ catalog }, step.tool))) continue;
      throw new InputError(
        `state "${state.name}" calls "${step.tool}" on entry, and no server offers it: ${suggest(step.tool, catalog)}`,
      );
    }
  }
}
