import { sql } from "kysely";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { SourceSession } from "../../connections/source-session.ts";
import { invalidDefinition } from "../../source-definition.ts";
import { type Fragment, literal } from "../column-sql.ts";
import type { CatalogTable } from "../find-table.ts";
import { bind, type Relation } from "../relation.ts";
import { fingerprintOf } from "../source-catalog.ts";

/**
 * A logging table beside the source table. Its function and its triggers share its name.
 * An entry holds the keys that one statement touched, column after column. An entry without keys asks for a comparison.
 */
export interface TriggerLog {
  name: string;
  table: CatalogTable;
  /** The key's columns, in the order in which they are logged. */
  keys: { name: string; dataTypeID: number }[];
}

export function triggerLogOf(name: string, source: DataSource, relation: Relation): TriggerLog {
  const { table, title } = relation;
  if (table?.relkind !== "r" && table?.relkind !== "p")
    throw invalidDefinition(`${title} is not a table, so it cannot have triggers. Use "compare" or "field".`);
  const keys = source.keyColumns.map((key) => bind(relation, key));
  return { name, table, keys: keys.sort((left, right) => (left.name < right.name ? -1 : 1)) };
}

export const logTable = ({ table, name }: TriggerLog): Fragment => sql.id(table.schema, name);

export const markName = (logName: string): string => logName.replace("_log_", "_mark_");

/** Its one row names the last extraction that emptied the log. The service stores the same value with its cursor. */
export const markTable = ({ table, name }: TriggerLog): Fragment => sql.id(table.schema, markName(name));

/** What the source's catalog says about a log and its table. */
export interface LogFacts {
  logOid: number | null;
  hasMark: boolean;
  body: string | null;
  /** The log's triggers on the table, each with its state as in pg_trigger. */
  triggers: Record<string, string> | null;
  /** Those on its partitions and on the log itself are on. */
  othersEnabled: boolean;
  /** It is partitioned, or is itself a partition or child. */
  inTree: boolean;
  hasChildren: boolean;
  isOwner: boolean;
  /** By the source's clock, in seconds since 1970. */
  now: number;
  /** Changes with whatever alters rows without firing the triggers, or keeps the function from logging. */
  fingerprint: string;
}

interface Trigger {
  name: string;
  events: string;
  firing: string;
  /** As in pg_trigger: for ordinary writers (O), for replication (R) or always (A). */
  state: "O" | "R" | "A";
}

/**
 * Triggers for each statement cost a bulk change far less than those for each row. But they miss what is written
 * through another table of a partition tree, and what logical replication applies.
 * Only the table's owner can make a trigger fire for replication.
 */
export function triggersFor({ name }: TriggerLog, { inTree, isOwner }: LogFacts): Trigger[] {
  const always = isOwner ? "A" : "O";
  const truncate: Trigger = { name: `${name}_truncate`, events: "truncate", firing: "", state: always };
  const eachRow = { events: "insert or update or delete", firing: "for each row" };
  if (inTree) return [{ name, ...eachRow, state: always }, truncate];
  const [olds, news] = ["old table as old_rows", "new table as new_rows"];
  return [
    { name, events: "insert", firing: `referencing ${news}`, state: "O" },
    { name: `${name}_update`, events: "update", firing: `referencing ${olds} ${news}`, state: "O" },
    { name: `${name}_delete`, events: "delete", firing: `referencing ${olds}`, state: "O" },
    truncate,
    ...(isOwner ? [{ name: `${name}_replica`, ...eachRow, state: "R" as const }] : []),
  ];
}

export async function inspectLog(session: SourceSession, log: TriggerLog): Promise<LogFacts> {
  const [table, own] = [sql`${sql.lit(log.table.oid)}::oid`, session.textOf(logTable(log))];
  const tree = sql`select ${table} union select relid from pg_partition_tree(${table}::regclass)`;
  const facts = await session.row(sql<LogFacts>`
    with triggers as materialized (
      select oid, xmin as written, tgname, tgenabled, tgrelid from pg_trigger
      where tgrelid = any(array(${tree}) || to_regclass(${own})::oid) and starts_with(tgname, ${log.name}))
    select log.oid as "logOid", to_regclass(${session.textOf(markTable(log))}) is not null as "hasMark",
      (select prosrc from pg_proc where oid = to_regproc(${own})) as body,
      (select json_object_agg(tgname, tgenabled) from triggers where tgrelid = ${table}) as triggers,
      (select bool_and(tgenabled in ('O', 'A')) from triggers where tgrelid <> ${table}) as "othersEnabled",
      class.relkind = 'p' or exists (select from pg_inherits where inhrelid = ${table}) as "inTree",
      class.relkind = 'r' and exists (select from pg_inherits where inhparent = ${table}) as "hasChildren",
      pg_has_role(class.relowner, 'usage') as "isOwner", floor(extract(epoch from now()))::float8 as now,
      ${fingerprintOf(tree)} || md5(row(
        log.oid, log.xmin, log.relfilenode, (select xmin from pg_namespace where oid = class.relnamespace),
        array(select row(oid, written) from triggers order by oid))::text) as fingerprint
    from pg_class as class left join pg_class as log on log.oid = to_regclass(${own})
    where class.oid = ${table}`);
  if (!facts!.hasChildren) return facts!;
  throw invalidDefinition(
    `Other tables inherit from ${log.table.name}, and its triggers would not see their rows. Use "compare" or "field".`,
  );
}

/** A log that expires within this time is not renewed but installed anew, since writers may stop first. */
const marginSeconds = 60;

/** Whether the log is complete, on, and as this release would install it on the table as it is now. */
export function isWorking(session: SourceSession, log: TriggerLog, facts: LogFacts): boolean {
  const { logOid, body, triggers } = facts;
  if (!logOid || !body || !triggers || !facts.hasMark || !facts.othersEnabled) return false;
  const expires = expiryIn(body);
  if (expires < facts.now + marginSeconds || body !== functionBody(session, log, { logOid, expires })) return false;
  const expected = triggersFor(log, facts);
  return (
    expected.length === Object.keys(triggers).length &&
    expected.every(({ name, state }) => triggers[name] === state || triggers[name] === "A")
  );
}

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
