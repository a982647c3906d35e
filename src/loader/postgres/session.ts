import { type Kysely, sql } from "kysely";
import type pg from "pg";
import type { TableName } from "./target-table.ts";

/** The transaction of a loader that holds the locks of its tables. */
export interface Session {
  db: Kysely<unknown>;
  /** The connection that `db` uses, for COPY. */
  connection: pg.ClientBase;
  /** Commits, and takes the locks again in a new transaction. */
  commitAndGoOn(): Promise<void>;
}

/** Keeps other loaders from these tables until the transaction ends. The order is fixed, so that two cannot deadlock. */
export async function lockTables(db: Kysely<unknown>, tables: TableName[]): Promise<void> {
  const locks = tables.map(({ schema, name }) => `odp load ${schema}.${name}`).sort();
  await sql`select count(pg_advisory_xact_lock(hashtextextended(name, 0))) from unnest(${locks}::text[]) as name`.execute(
    db,
  );
}

/** If the work fails, nothing is left of it and the transaction can go on. Without `keeps`, that is so in any case, and its locks are freed. */
export async function inSavepoint<Result>(
  db: Kysely<unknown>,
  work: () => Promise<Result>,
  keeps = true,
): Promise<Result> {
  const undo = sql`rollback to attempt; release attempt`;
  await sql`savepoint attempt`.execute(db);
  const result = await work().catch(async (error) => {
    await undo.execute(db);
    throw error;
  });
  await (keeps ? sql`release attempt` : undo).execute(db);
  return result;
}
