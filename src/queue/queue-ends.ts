import { sql } from "kysely";
import { definitionChanged } from "../catalog/catalog.ts";
import type { Sql } from "../db/database.ts";
import type { DataSource } from "../model/datasource.ts";
import type { Pointer } from "../model/pointer.ts";

/** Where a queue stands, without its lock. Fails if `source` is no longer the current version. */
export async function readQueueEnds(db: Sql, source: DataSource): Promise<{ head: Pointer; tail: Pointer }> {
  const row = await db
    .selectFrom("queues")
    .innerJoin("datasources", "id", "datasource_id")
    .select([sql<Pointer>`odp.stored_head(${source.id})`.as("head"), "tail"])
    .where("id", "=", source.id)
    .where("version", "=", source.version)
    .executeTakeFirst();
  if (!row) throw definitionChanged(source);
  return row;
}
