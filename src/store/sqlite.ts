import Database from "libsql";

/** libsql aborts the process on a boolean or a bare Buffer, so nothing else may be bound. */
export type Value = string | number | null;

/** The little of SQLite that Pawl uses, so that another driver can stand in. */
export class Sqlite {
  private readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement<[Value[]]>>();

  constructor(path: string) {
    this.database = new Database(path);
  }

  exec(sql: string): void {
    this.database.exec(sql);
  }

  /** Returns the id of the row that was inserted, if one was. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.prepared(sql).run(values).lastInsertRowid);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.prepared(sql).get(values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.prepared(sql).all(values) as Row[];
  }

  transaction<T>(work: () => T): T {
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      // SQLite has already rolled back after some errors, a full disk among them.
      if (this.database.inTransaction) this.exec("ROLLBACK");
      throw error;
    }
  }

  close(): void {
    this.statements.clear();
    this.database.close();
  }

  private prepared(sql: string): Database.Statement<[Value[]]> {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.database.prepare<[Value[]]>(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }
}
