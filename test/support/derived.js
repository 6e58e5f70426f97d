const ORDER = {
  items: "run, position",
  run_states: "run",
  agents: "run, id",
  holds: "id, at, owner",
  revisions: "run",
};

/** The rows that the engine reads, with their JSON parsed. */
export function derivedRows(db) {
  // A daemon that has forgotten a secret stores its mask as text that only looks like one.
  const parsed = ({ state, result, ...row }) => ({
    ...row,
    value: JSON.parse((state ?? result ?? "null").replaceAll("[secret::", "[secret:")),
  });
  return Object.entries(ORDER).map(([table, order]) => db.all(`SELECT * FROM ${table} ORDER BY ${order}`).map(parsed));
}

/** Every table but those of the record. */
export function derivedTables(db) {
  const record = ["settings", "runs", "inputs", "events", "chains", "journal"];
  return db
    .all("SELECT name FROM sqlite_master WHERE type = 'table'")
    .map(({ name }) => name)
    .filter((name) => !record.includes(name));
}
