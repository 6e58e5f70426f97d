import { closeSync, existsSync, fsyncSync, openSync, rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { renamePatiently } from "../process/rename.js";
import { InputError } from "../protocol/errors.js";
import { homeFiles } from "../protocol/home.js";
import { Sqlite } from "../store/sqlite.js";
import { checkWritable } from "../views/terminal/output.js";
import { connectAsOperator, type Printing, print, type Subcommand } from "./common.js";

export const subcommand: Subcommand = { action: backup };

/** It reads beside the daemon, which goes on answering agents meanwhile. */
function backup(name: string, flags: Printing): void {
  const { store } = homeFiles(connectAsOperator().home);
  const file = resolve(name);
  if (!existsSync(store)) throw new InputError(`there is no store yet at ${store}`);
  if (existsSync(file)) throw new InputError(`${name} already exists, and was left as it is. Give a new name.`);
  checkWritable("the backup", file);
  const draft = `${file}.${process.pid}.tmp`;
  // It has every result and the operator's token.
  const handle = openSync(draft, "wx", 0o600);
  const source = new Sqlite(store);
  try {
    source.exec("PRAGMA busy_timeout = 60000");
    source.run("VACUUM INTO ?", draft);
    fsyncSync(handle);
    renamePatiently(draft, file);
  } finally {
    source.close();
    closeSync(handle);
    rmSync(draft, { force: true });
  }
  print(
    flags,
    { file, bytes: statSync(file).size },
    `Copied the store to ${name}. To restore it, put it in an empty state folder as pawl.db.`,
  );
}
