import { sql } from "kysely";
import type { SourceSession } from "../../connections/source-session.ts";
import { type Fragment, literal } from "../column-sql.ts";
import { logTable, markTable, type TriggerLog } from "./trigger-log.ts";

const keysPerEntry = sql.lit(10_000);

/** What the function's text depends on besides the log itself. */
export interface FunctionTerms {
  logOid: number;
  /** In seconds since 1970. Extractions move it on, so a log whose service is gone stops growing. */
  expires: number;
}

export function expiryIn(body: string): number {
  return Number(/to_timestamp\((\d+)\)/.exec(body)?.[1] ?? 0);
}

/**
 * The function must never fail a writer, whatever has become of the table, the log or their schema. So all that can
 * fail runs in a block that catches it, and a later extraction sees the cause in the catalog. The block writes nothing:
 * otherwise each statement would use up a subtransaction id, and too many of those slow down the whole server.
 */
export function functionBody(session: SourceSession, log: TriggerLog, { logOid, expires }: FunctionTerms): string {
  const [own, oid] = [logTable(log), sql`${sql.lit(logOid)}::oid`];
  const texts = (row: string): Fragment[] => log.keys.map(({ name }) => sql`${sql.id(row, name)}::text`);
  const keysOf = (row: string): Fragment => sql`array[${sql.join(texts(row))}]`;
  const allKeys = sql.join(
    texts("changed").map((text) => sql`array_agg(${text})`),
    sql` || `,
  );
  const columns = sql.join(log.keys.map(({ name }) => sql.id("source", name)));
  const firstKeys = (rows: string): Fragment =>
    sql`(select ${allKeys} from (select ${columns} from ${sql.id(rows)} as source limit ${keysPerEntry}) as changed)`;
  const entries = (rows: string): Fragment => sql`
          select ${allKeys} from (
            select ${columns}, row_number() over () / ${keysPerEntry} as odp_entry from ${sql.id(rows)} as source) as changed
          group by odp_entry`;
  // A session keeps its plans for as long as the text stays, so the text names the types that they rely on.
  return session.textOf(sql`
    -- Key types: ${sql.raw(log.keys.map(({ dataTypeID }) => dataTypeID).join(", "))}
    declare old_keys text[]; new_keys text[]; usable boolean := false;
    begin
      if tg_relid = ${oid} then delete from ${markTable(log)}; return null; end if;
      begin
        usable := now() < to_timestamp(${sql.lit(expires)}) and to_regclass(${literal(session.textOf(own))})::oid = ${oid}
          and has_table_privilege(${oid}, 'insert');
        if usable is not true then return null; end if;
        if tg_level = 'ROW' then
          if tg_op <> 'INSERT' then old_keys := ${keysOf("old")}; end if;
          if tg_op <> 'DELETE' then new_keys := ${keysOf("new")}; end if;
        elsif tg_op <> 'TRUNCATE' then
          if tg_op <> 'INSERT' then old_keys := ${firstKeys("old_rows")}; end if;
          if tg_op <> 'DELETE' then new_keys := ${firstKeys("new_rows")}; end if;
          if old_keys is null and new_keys is null then return null; end if;
        end if;
      exception when others then
        if not usable then return null; end if;
        old_keys := null;
      end;
      if cardinality(coalesce(old_keys, new_keys)) = ${keysPerEntry} * ${sql.lit(log.keys.length)} then
        if tg_op = 'INSERT' then
          insert into ${own} (key) ${entries("new_rows")};
        elsif tg_op = 'DELETE' then
          insert into ${own} (key, removes) select *, true from (${entries("old_rows")}) as entries;
        else
          insert into ${own} (key, removes) select key collate "C", bool_and(removes) from (
            select *, true from (${entries("old_rows")}) as old_entries
            union all select *, false from (${entries("new_rows")}) as new_entries) as entries (key, removes)
          group by 1;
        end if;
      else
        if old_keys is distinct from new_keys and old_keys is not null then
          insert into ${own} (key, removes) values (old_keys, true);
          if new_keys is null then return null; end if;
        end if;
        insert into ${own} (key) values (new_keys);
      end if;
      return null;
    end`);
}

/**
 * It runs with its owner's rights, so that writers need none, and with settings under which the text of any key reads
 * back as the same value. Replacing it takes no lock on the table.
 */
export async function createFunction(session: SourceSession, name: Fragment, body: string): Promise<void> {
  await session.query(sql`
    create or replace function ${name}() returns trigger language plpgsql security definer
    set search_path = pg_catalog, pg_temp set datestyle = 'ISO' set intervalstyle = 'postgres' set extra_float_digits = 1
    set lc_monetary from current set jit = off
    as ${literal(body)}`);
}
