import { sql } from "kysely";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import type { SourceSession } from "../connections/source-session.ts";
import { type Fragment, literal } from "./column-sql.ts";
import type { Relation, Table } from "./relation.ts";

/** A logging table beside the source table. Its function and its two triggers share its name. */
export interface TriggerLog {
  name: string;
  table: Table;
  /** The names of the key's columns, in the order in which they are logged. */
  keys: string[];
}

export function triggerLogOf(name: string, source: DataSource, { table, title, columns }: Relation): TriggerLog {
  if (table?.relkind !== "r" && table?.relkind !== "p") {
    throw new OdpError(
      "invalid-definition",
      `${title} is not a table, so it cannot have triggers. Use "compare" or "field".`,
    );
  }
  const fields = source.keyColumns.map((key) => key.name).sort();
  const keys = fields.map((field) => columns.find(({ fieldName }) => fieldName === field)!.name);
  return { name, table, keys };
}

export const logTable = ({ table, name }: TriggerLog): Fragment => sql.id(table.schema, name);

/**
 * Gives nothing unless the log is complete and its triggers are on. The fingerprint changes with whatever alters rows
 * without firing them: triggers switched off and on again, a rewrite, a changed column, or a partition that comes or goes.
 */
export async function fingerprintOf(session: SourceSession, log: TriggerLog): Promise<string | undefined> {
  const { name, table } = log;
  const found = await session.row(sql<{ fingerprint: string; installed: boolean; inherited: boolean }>`
    with tree as (select ${table.oid}::oid as oid union select relid from pg_partition_tree(${table.oid}::oid::regclass)),
    triggers as (
      select oid, xmin::text as changed, tgenabled, tgrelid from pg_trigger
      where tgrelid in (select oid from tree) and tgname in (${name}, ${`${name}_truncate`})),
    log as (select to_regclass(${session.textOf(logTable(log))})::oid as oid)
    select (select oid from log) is not null
             and (select count(*) filter (where tgrelid = ${table.oid}) = 2 and bool_and(tgenabled in ('O', 'A')) from triggers) as installed,
           ${table.relkind} = 'r' and exists (select from pg_inherits where inhparent = ${table.oid}) as inherited,
           md5(row(
             (select oid from log),
             array(select row(oid, changed) from triggers order by oid),
             array(select relfilenode from pg_class where oid in (select oid from tree) order by oid),
             array(select row(attname, attnum, atttypid) from pg_attribute where attrelid = ${table.oid} and attnum > 0 order by attnum)
           )::text) as fingerprint`);
  if (found!.inherited) {
    const detail = `Other tables inherit from ${table.name}, and its triggers would not see their rows. Use "compare" or "field".`;
    throw new OdpError("invalid-definition", detail);
  }
  return found!.installed ? found!.fingerprint : undefined;
}

/**
 * The function must never fail a writer. So it runs with its owner's rights, and takes the key out of the row as JSON,
 * which survives a column being renamed or widened. An entry without a key stands for TRUNCATE.
 */
export async function installTriggerLog(session: SourceSession, log: TriggerLog, datasource: string): Promise<void> {
  const [own, table] = [logTable(log), sql.id(log.table.schema, log.table.name)];
  const [onRows, onTruncate] = [sql.id(log.name), sql.id(`${log.name}_truncate`)];
  const key = sql`array[${sql.join(log.keys.map((name) => sql`image ->> ${literal(name)}`))}]`;
  const body = session.textOf(sql`
    declare image jsonb; old_key text[]; new_key text[];
    begin
      if tg_op in ('UPDATE', 'DELETE') then image := to_jsonb(old); old_key := ${key}; end if;
      if tg_op in ('UPDATE', 'INSERT') then image := to_jsonb(new); new_key := ${key}; end if;
      insert into ${own} (key) values (coalesce(old_key, new_key));
      if old_key <> new_key then insert into ${own} (key) values (new_key); end if;
      return null;
    end`);
  const note = `Changed keys of ${log.table.name}, for the DataSource ${datasource} of odp-provider. Deleting the DataSource removes it.`;
  const statements = [
    sql`select pg_advisory_xact_lock(hashtext(${log.name}))`,
    sql`create table if not exists ${own} (id bigint generated always as identity primary key, key text[])`,
    sql`comment on table ${own} is ${literal(note)}`,
    sql`drop function if exists ${own}() cascade`,
    sql`create function ${own}() returns trigger language plpgsql security definer
        set search_path = pg_catalog, pg_temp set extra_float_digits = 1 as ${literal(body)}`,
    sql`create trigger ${onRows} after insert or update or delete on ${table} for each row execute function ${own}()`,
    sql`create trigger ${onTruncate} after truncate on ${table} execute function ${own}()`,
  ];
  for (const statement of statements) await session.query(statement);
  // Logical replication and restores skip ordinary triggers. Only the table's owner can change that.
  if (await session.row(sql`select from pg_class where oid = ${log.table.oid} and pg_has_role(relowner, 'usage')`)) {
    await session.query(sql`alter table ${table} enable always trigger ${onRows}, enable always trigger ${onTruncate}`);
  }
}

/** Dropping the function takes the triggers with it, even where the table belongs to another role. */
export async function dropTriggerLog(session: SourceSession, name: string): Promise<void> {
  const { rows } = await session.query(sql<{ schema: string }>`
    select nspname as schema from pg_namespace
    where oid in (select relnamespace from pg_class where relname = ${name} union select pronamespace from pg_proc where proname = ${name})`);
  for (const { schema } of rows) {
    await session.query(sql`drop function if exists ${sql.id(schema, name)}() cascade`);
    await session.query(sql`drop table if exists ${sql.id(schema, name)}`);
  }
}
