import { sql } from "kysely";
import pg from "pg";
import { OdpError } from "../../core/model/errors.ts";
import type { SourceSession } from "../connections/source-session.ts";
export interface CatalogTable {
  oid: number;
  schema: string;
  name: string;
  /** As in pg_class. */
  relkind: string;
  /** The numbers of the columns that are NOT NULL. */
  notNull?: number[];
  /** The numbers of the primary key's columns. */
  primaryKey?: number[] | null;
}

/** The name is read as SQL would read it. Failing that, it is taken letter for letter. */
export async function findTable(session: SourceSession, name: string): Promise<CatalogTable> {
  const identifier = String.raw`(?:[\p{L}_][\p{L}\d_$]*|"(?:[^"]|"")+")`;
  const isSql = new RegExp(`^${identifier}(?:\\.${identifier})?$`, "u").test(name);
  const parts = /^([^.]+)\.(.+)$/s.exec(name)?.slice(1) ?? [name];
  const table = await session.row(sql<CatalogTable>`
    select class.oid, nspname as schema, relname as name, relkind,
           array(select attnum from pg_attribute where attrelid = class.oid and attnum > 0 and attnotnull) as "notNull",
           (select conkey from pg_constraint where conrelid = class.oid and contype = 'p') as "primaryKey"
    from pg_class as class join pg_namespace as namespace on namespace.oid = relnamespace
    where class.oid = coalesce(to_regclass(${isSql ? name : null}), to_regclass(${parts.map(pg.escapeIdentifier).join(".")}))
      and relkind in ('r', 'p', 'v', 'm', 'f')`);
  if (!table) {
    const detail = `The connection ${session.connection.name} has no table or view ${name}. Is it in another schema? Write schema.table.`;
    throw new OdpError("invalid-definition", detail);
  }
  // Statistics and activity views show values from every schema.
  if (table.schema.startsWith("pg_"))
    throw new OdpError("invalid-definition", `No source may read the system schema ${table.schema}.`);
  return table;
}
