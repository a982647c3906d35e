import { sql } from "kysely";
import { ownSchema } from "../connections/own-schema.ts";
import type { SourceSession } from "../connections/source-session.ts";

export interface SourceTable {
  schema: string;
  name: string;
  /** With its schema, and quoted where SQL needs that. */
  sqlName: string;
  /** Its columns in their order. Empty if it has none. */
  primaryKey: string[];
}

/** The users' tables. A partition counts as part of its table. Those of the system, of extensions and of this product are left out. */
export async function listTables(session: SourceSession): Promise<SourceTable[]> {
  const { rows } = await session.query(sql<SourceTable>`
    select nspname as schema, relname as name, format('%I.%I', nspname, relname) as "sqlName",
           array(select attname::text from pg_constraint join pg_attribute on attrelid = conrelid and attnum = any(conkey)
                 where conrelid = class.oid and contype = 'p' order by array_position(conkey, attnum)) as "primaryKey"
    from pg_class as class join pg_namespace as namespace on namespace.oid = relnamespace
    where relkind in ('r', 'p') and not relispartition and nspname !~ '^(pg_|information_schema$)'
      and relnamespace is distinct from ${ownSchema} and relname !~ '^odp_((log|mark)_[0-9a-f]{16}|load_(targets|requests|errors))$'
      and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = class.oid and deptype = 'e')
    order by 1, 2`);
  return rows;
}
