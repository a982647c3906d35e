import { type RawBuilder, sql } from "kysely";
import type { Field } from "../../core/types/field.ts";
import type { Booking } from "../booking/booking-rules.ts";
import type { DeliveredChange, Stamp, Values } from "../booking/delivered-change.ts";
import { blameFor } from "../error-policy.ts";
import { conflict, type Transfer } from "../transfer.ts";
import { findKey } from "./create-table.ts";
import { incomingName, incomingRows } from "./incoming-rows.ts";
import { inSavepoint } from "./session.ts";
import type { Statements } from "./statements.ts";
import { columnName, type TableColumn } from "./table-columns.ts";
import { explainedAs } from "./target-errors.ts";
import type { FoundColumn, TargetTable } from "./target-table.ts";
import { rowTexts } from "./text-rows.ts";

// A table that keeps every version of its rows. A version is valid from the TSN of the change that brought it until that
// of the next change to its key.

type Fragment = RawBuilder<unknown>;

export const isCurrent = sql`stored.odp_valid_to is null`;

const ownColumns = ["odp_position", "odp_valid_from", "odp_valid_to"];

export function hasHistory(table: TargetTable): Promise<boolean> {
  return table.holds(sql`exists (select from pg_attribute where attrelid = ${table.oid} and attname = 'odp_valid_to')`);
}

export function refuseOwnColumns(fields: Field[]): void {
  const taken = fields.map(columnName).find((name) => ownColumns.includes(name));
  if (taken) throw conflict(`The source has a column ${taken}, which a history needs for itself. Leave it out.`);
}

/** Makes the rows of a table the first versions. Constant defaults spare it a rewrite. */
export async function beginHistory(
  statements: Statements,
  { position, tsn }: Stamp,
  keyOrder: string[] | undefined,
): Promise<void> {
  const { table, keys } = statements;
  const key = await findKey(
    table,
    keys.map(({ name }) => name),
  );
  if (key) {
    const failure = `${table.name} cannot keep versions, since its key cannot be dropped`;
    await table.alter([sql`drop constraint ${sql.id(key.name)}`]).catch(explainedAs(failure));
  }
  await table.alter([
    sql`add odp_position bigint not null default ${sql.lit(position)}`,
    sql`add odp_valid_from timestamptz not null default ${sql.lit(timeOf(tsn))}`,
    sql`add odp_valid_to timestamptz`,
    sql`replica identity full`,
  ]);
  await table.alter([sql`alter odp_position drop default`, sql`alter odp_valid_from drop default`]);
  await indexCurrent(statements, keyOrder);
}

/** Lets each key have one current version, and finds that quickly. */
async function indexCurrent({ table, keys }: Statements, order: string[] = []): Promise<void> {
  const ids = keys.toSorted((left, right) => order.indexOf(left.name) - order.indexOf(right.name)).map(({ id }) => id);
  await sql`create unique index on ${table.id} (${sql.join(ids)}) nulls not distinct where odp_valid_to is null`.execute(
    table.db,
  );
}

export async function dropCurrentIndex({ db, oid }: TargetTable, columns: string[]): Promise<void> {
  const { rows } = await sql<{ name: string }>`
    select indexrelid::regclass::text as name from pg_index,
      lateral (select array(select attname::text from pg_attribute where attrelid = indrelid and attnum = any(indkey)) as names) as key
    where indrelid = ${oid} and indisunique and pg_get_expr(indpred, indrelid) = '(odp_valid_to IS NULL)'
      and names @> ${columns} and names <@ ${columns}`.execute(db);
  for (const { name } of rows) await sql`drop index ${sql.raw(name)}`.execute(db);
}

/** The first change to a key closes its current version. Each change but a delete adds one, which the next has closed already. */
export async function bookVersions(statements: Statements, changes: DeliveredChange[]): Promise<void> {
  const { table, rules, keys, columns } = statements;
  const [position, from, to] = [0, 1, 2].map((place) => ({ index: rules.fields.length + place })) as [
    Extra,
    Extra,
    Extra,
  ];
  const [firsts, versions, latest]: [Booking[], Booking[], Map<unknown, Values>] = [[], [], new Map()];
  for (const change of changes) {
    const [key, time] = [rules.keyOf(change), timeOf(change.stamp!.tsn)];
    const booking: Booking = { action: "put", row: [...change.row, String(change.stamp!.position), time, null] };
    const earlier = latest.get(key);
    if (earlier) earlier[to.index] = time;
    else firsts.push(booking);
    latest.set(key, booking.row);
    if (change.mode !== "D") versions.push(booking);
  }
  const timeIn = (column: Extra): Fragment => sql`incoming.${incomingName(column)}::timestamptz`;
  // Until the table is analyzed, Postgres expects few current versions, and would read them all for each batch.
  await sql`set local enable_hashjoin = off; set local enable_mergejoin = off`.execute(table.db);
  for (const group of statements.byNullKeys(firsts)) {
    await sql`
      update ${table.id} as stored set odp_valid_to = ${timeIn(from)} from ${incomingRows([...keys, from], group, "put")}
      where ${statements.matches(group[0]!)} and ${isCurrent}`.execute(table.db);
  }
  await sql`reset enable_hashjoin; reset enable_mergejoin`.execute(table.db);
  if (versions.length === 0) return;
  await statements
    .insertFrom(incomingRows([...columns, position, from, to], versions, "put"), [
      [sql`odp_position`, sql`incoming.${incomingName(position)}::bigint`],
      [sql`odp_valid_from`, timeIn(from)],
      [sql`odp_valid_to`, timeIn(to)],
    ])
    .execute(table.db);
}

type Extra = Pick<TableColumn, "index">;

/**
 * For a new init: closes the current versions that it lacks, and adds its rows that have none. `rekeyed` is given if the
 * table has lost its index along with its old key.
 */
export async function bookDifferences(
  statements: Statements,
  incoming: Fragment,
  { position, tsn }: Stamp,
  rekeyed: Pick<Transfer, "keyOrder"> | undefined,
): Promise<void> {
  const { db, id } = statements.table;
  // The queue of another provider may have had its last commit before the table's last version.
  const { rows } = await sql<{ time: string }>`
    select greatest(${timeOf(tsn)}, max(odp_valid_from), max(odp_valid_to))::text as time from ${id}`.execute(db);
  const time = sql`${rows[0]!.time}::timestamptz`;
  const close = (condition: Fragment): Promise<unknown> =>
    sql`update ${id} as stored set odp_valid_to = ${time} where ${isCurrent} and ${condition}`.execute(db);
  const texts = rowTexts(statements, statements.compared);
  const isEqual = sql`${texts.stored} = ${texts.incoming}`;
  // The texts have no statistics, and a nested loop over them would take the square of the rows.
  await sql`set local enable_nestloop = off`.execute(db);
  await close(sql`not exists (select from ${incoming} where ${isEqual})`);
  const unknown = sql`${incoming} where not exists (select from ${id} as stored where ${isCurrent} and ${isEqual})`;
  await statements
    .insertFrom(unknown, [
      [sql`odp_position`, sql.lit(position)],
      [sql`odp_valid_from`, time],
    ])
    .execute(db);
  await sql`reset enable_nestloop`.execute(db);
  if (!rekeyed) return;
  // Rows that only a dropped key column told apart are equal now.
  await close(sql`(tableoid, ctid) in (
    select part, place from (
      select tableoid as part, ctid as place, row_number() over (partition by ${texts.stored} order by odp_valid_from) as number
      from ${id} as stored where ${isCurrent}) as numbered where number > 1)`);
  await indexCurrent(statements, rekeyed.keyOrder);
}

/** Takes back the change with this stamp, and all later ones. */
export async function takeBackVersions({ db, id }: TargetTable, { tsn }: Stamp): Promise<void> {
  await sql`delete from ${id} where odp_valid_from >= ${timeOf(tsn)}`.execute(db);
  await sql`update ${id} set odp_valid_to = null where odp_valid_to >= ${timeOf(tsn)}`.execute(db);
}

/** The ids stay unique, and tell nothing of the values any more. */
export async function scrambleRowIds({ db, id }: TargetTable): Promise<void> {
  await sql`update ${id} set odp_row = gen_random_uuid()`.execute(db);
}

/** The name under which earlier versions keep the values of a field that is gone, or has another type. */
export function retiredName(field: string, taken: string[]): string {
  const name = `${retiredStem(field)}${new Date().toISOString().slice(0, 10).replaceAll("-", "")}`;
  const earlier = taken.filter((other) => other.startsWith(name)).length;
  return earlier === 0 ? name : `${name}_${earlier + 1}`;
}

export function isRetiredOf(field: string, column: string): boolean {
  return column.startsWith(retiredStem(field)) && /^\d{8}(_\d+)?$/.test(column.slice(retiredStem(field).length));
}

function retiredStem(field: string): string {
  return `${field.toLowerCase().slice(0, 44)}_until_`;
}

/** Whether each value of a column would come back from the other type as it is. */
export function convertsWithoutLoss(
  table: TargetTable,
  { name, type }: FoundColumn,
  newType: string,
): Promise<boolean> {
  const back = sql`${sql.id(name)}::text::${sql.raw(newType)}::${sql.raw(type)}`;
  const isKept = sql`not exists (select from ${table.id} where ${back}::text is distinct from ${sql.id(name)}::text)`;
  return inSavepoint(table.db, () => table.holds(isKept)).catch((error) =>
    ["row", "table"].includes(blameFor(error)) ? false : Promise.reject(error),
  );
}

function timeOf(tsn: string): string {
  return `${tsn.slice(0, 8)}T${tsn.slice(8, 21)}Z`;
}
