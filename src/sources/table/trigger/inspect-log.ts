import { sql } from "kysely";
import { invalidDefinition } from "../../check-source.ts";
import type { SourceSession } from "../../connections/source-session.ts";
import { fingerprintOf } from "../fingerprint.ts";
import { expiryIn, functionBody } from "./trigger-function.ts";
import { logTable, markTable, type TriggerLog } from "./trigger-log.ts";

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
