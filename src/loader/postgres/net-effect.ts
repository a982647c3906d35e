// Books all that happened to some tables in a single statement. Foreign keys are checked only when a statement ends,
// so they see the tables as the source had them, whether they point ahead, to their own table or in a circle.
// And a table without a key is searched once, however many of its rows are deleted.
import { type RawBuilder, sql } from "kysely";
import type { Booking } from "../booking/booking-rules.ts";
import type { DeliveredChange } from "../booking/delivered-change.ts";
import { clashOf } from "../error-policy.ts";
import { type Links, misfiring, type NetTable, tableNamed } from "./foreign-key-actions.ts";
import { type ForeignKey, foreignKeysOf, suspendForeignKeys } from "./foreign-keys.ts";
import { incomingName, incomingRows } from "./incoming-rows.ts";
import { type NetRows, netSteps } from "./net-steps.ts";
import { inSavepoint } from "./session.ts";
import type { Statements } from "./statements.ts";
import type { TableColumn } from "./table-columns.ts";
import type { TableName } from "./target-table.ts";

type Fragment = RawBuilder<unknown>;

export interface TableChanges {
  statements: Statements;
  /** The changes in batches, or a relation of creates as `incomingRows` gives it. Changes that add to a sum are not supported. */
  changes: AsyncIterable<DeliveredChange[]> | Iterable<DeliveredChange[]> | { creates: Fragment };
  /** A condition on the `stored` rows that are deleted unless they arrive again. */
  replaced?: Fragment | undefined;
}

const mostInlineRows = 1000;
const mostInlineCharacters = 100_000;

/** The tables must come parents first. */
export async function bookNetEffect(tables: TableChanges[], links?: Links): Promise<void> {
  const { db } = tables[0]!.statements.table;
  const gathered: NetRows[] = [];
  const temporary: Fragment[] = [];
  for (const [index, table] of tables.entries()) {
    const { statements, replaced } = table;
    const rows = await gather(table, sql.id("pg_temp", `odp_load_rows${index}`), temporary);
    gathered.push({ statements, replaced, ...rows, net: sql.id(`odp_load_net${index}`) });
  }
  try {
    await inSavepoint(db, () => book(gathered, links, false));
  } catch (error) {
    const clash = clashOf(error);
    if (clash !== "unique" && !(clash && haveRules(gathered))) throw error;
    await book(gathered, links, true);
  }
  if (temporary.length > 0) await sql`drop table ${sql.join(temporary)}`.execute(db);
}

/**
 * Postgres checks a unique value at each row, so rows that pass such values among each other cannot be updated. With
 * `afterClash` they are moved instead. So is a row with a new value in an identity column, which no update may set.
 */
async function book(gathered: NetRows[], given: Links | undefined, afterClash: boolean): Promise<void> {
  const { db } = gathered[0]!.statements.table;
  const tables: NetTable[] = [];
  for (const rows of gathered)
    tables.push({ ...rows, ...netSteps(rows, await movingColumns(rows.statements, afterClash)) });
  const isInTurn = haveRules(tables);
  const nets = sql.join(tables.map(({ net, query }) => sql`${net} as (${query})`));
  const moves = tables.some(({ moved }) => moved);
  const links = given ?? {
    foreignKeys:
      moves || isInTurn
        ? await foreignKeysOf(
            db,
            tables.map(({ statements }) => statements.table),
          )
        : [],
    isLoaded: (name: TableName) => tableNamed(tables, name) !== undefined,
    letsActionsRun: true,
  };
  let suspended = await misfiring(tables, nets, links);
  const deletesFirst =
    !isInTurn || afterClash || moves || suspended.length > 0 || tables.some(({ replaced }) => replaced);
  if (isInTurn && deletesFirst) {
    const isInTheWay = ({ parent, child, acts }: ForeignKey): boolean =>
      tableNamed(tables, parent) !== undefined && (!acts || links.isLoaded(child));
    suspended = [...new Set([...suspended, ...links.foreignKeys.filter(isInTheWay)])];
  }
  const resume = await suspendForeignKeys(db, suspended);
  const [deletes, writes] = [
    tables.toReversed().flatMap(({ deletes }) => deletes),
    tables.flatMap(({ writes }) => writes),
  ];
  // Deletes free the unique values that writes may need.
  const steps = deletesFirst ? [...deletes, ...writes] : [...writes, ...deletes];
  if (isInTurn) {
    for (const { net, query } of tables) await sql`create temporary table ${net} as ${query}`.execute(db);
    for (const step of steps) await step.execute(db);
    await sql`drop table ${sql.join(tables.map(({ net }) => sql`pg_temp.${net}`))}`.execute(db);
  } else {
    // The steps run in the order in which their results are read.
    const named = steps.map((step, index) => sql`${sql.id(`step${index}`)} as (${step} returning 1)`);
    const results = steps.map((_, index) => sql`(select count(*) from ${sql.id(`step${index}`)})`);
    await sql`with ${nets}, ${sql.join(named)} select array[${sql.join(results)}]`.execute(db);
  }
  await resume();
}

/** Postgres applies no rule to a part of a statement, so then each step is a statement of its own. */
function haveRules(tables: NetRows[]): boolean {
  return tables.some(({ statements }) => statements.hasRules);
}

async function movingColumns(
  { table, written, identities, ownColumns, columns }: Statements,
  afterClash: boolean,
): Promise<TableColumn[]> {
  if (!afterClash) return identities;
  const unique = await table.uniqueColumns();
  // A generated column may follow from any other.
  const isDerived = unique.some((name) => ![...ownColumns, ...columns].some((column) => column.name === name));
  return columns.filter(
    (column) =>
      !column.field.key && (unique.includes(column.name) || column.identity || (isDerived && written.includes(column))),
  );
}

/**
 * Collects a table's bookings as a relation. A few are sent within the statement. More are put into a temporary table,
 * so that memory stays bounded.
 */
async function gather(
  { statements: { table, columns, rules }, changes }: TableChanges,
  holder: Fragment,
  temporary: Fragment[],
): Promise<Pick<NetRows, "rows" | "hasDeletes">> {
  const rowsIn = (from: Fragment): Fragment =>
    sql`(select batch, place, flagged as deleted, ${sql.join(columns.map(incomingName))} from ${from}) as incoming`;
  const inline = (rows: Fragment): Fragment => rowsIn(sql`(select 0 as batch, * from ${rows}) as inline`);
  if ("creates" in changes) return { rows: inline(changes.creates), hasDeletes: false };
  let [held, hasDeletes, batches]: [Booking[], boolean, number] = [[], false, 0];
  for await (const batch of changes) {
    hasDeletes ||= batch.some((change) => rules.deletes(change));
    held = held.concat(rules.fold(batch));
    if (batches === 0 && isSmall(held)) continue;
    const rows = sql`select ${sql.lit(++batches)} as batch, * from ${incomingRows(columns, held, "delete")}`;
    await (batches === 1 ? sql`create table ${holder} as ${rows}` : sql`insert into ${holder} ${rows}`).execute(
      table.db,
    );
    held = [];
  }
  if (batches === 0) return { rows: inline(incomingRows(columns, held, "delete")), hasDeletes };
  await sql`analyze ${holder}`.execute(table.db);
  temporary.push(holder);
  return { rows: rowsIn(holder), hasDeletes };
}

function isSmall(bookings: Booking[]): boolean {
  return (
    bookings.length <= mostInlineRows &&
    bookings.reduce((sum, { row }) => sum + row.join().length, 0) <= mostInlineCharacters
  );
}
