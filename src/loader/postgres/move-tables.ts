// A copy follows its source table to a new name or schema, with its ledger and its error stack.
import { type Kysely, sql } from "kysely";
import { TransferFailures } from "../error-policy.ts";
import { conflict, type Transfer } from "../transfer.ts";
import { ledgerTable } from "./ledger.ts";
import { lockTables } from "./session.ts";
import { explainedAs } from "./target-errors.ts";
import { isSameTable, type TableName, TargetTable } from "./target-table.ts";

interface Move {
  datasource: string;
  from: TargetTable;
  to: TargetTable;
  /** False if it is gone, or the user has renamed it already. */
  movesTable: boolean;
}

/** The schemas that the tables move to must have their ledgers. */
export async function moveTables(db: Kysely<unknown>, transfers: [Transfer, TableName][]): Promise<void> {
  const candidates = transfers.flatMap(([{ datasource, mirrors }, to]) => {
    const former = (mirrors?.formerNames ?? []).map(({ schema, table }) => ({ schema, name: table }));
    return former.length > 0
      ? { datasource, places: [to, ...former].map(({ schema, name }) => new TargetTable(db, schema, name)) }
      : [];
  });
  if (candidates.length === 0) return;
  await lockTables(
    db,
    candidates.flatMap(({ places }) => places),
  );
  const moves: Move[] = [];
  for (const { datasource, places } of candidates) moves.push(...(await findMove(datasource, places)));
  const eachMove = async (work: (move: Move, between: TargetTable) => Promise<void>): Promise<void> => {
    for (const [index, move] of moves.entries()) {
      const { from, to, datasource } = move;
      await work(move, new TargetTable(db, from.schema, `odp moving ${index}`))
        .catch(explainedAs(`${from.schema}.${from.name} cannot be renamed to ${to.schema}.${to.name}`))
        .catch((error) => new TransferFailures().add(datasource, error).throwIfAny());
    }
  };
  // They go through temporary names, since two tables may have swapped theirs.
  await eachMove(async ({ from, movesTable }, between) => {
    await from.stage.drop();
    await moveOne(from, between, movesTable);
  });
  await eachMove(async ({ from, to, movesTable }, between) => {
    if (movesTable && (await to.exists())) {
      throw conflict(
        `${from.schema}.${from.name} must follow its source to the name ${to.schema}.${to.name}, which another table has. Drop or rename that one.`,
      );
    }
    await moveOne(between, to, movesTable);
  });
}

/** The first of the places is where the table belongs now. */
async function findMove(datasource: string, places: TargetTable[]): Promise<Move[]> {
  const [from, to] = [await findCopy(datasource, places), places[0]!];
  if (!from || isSameTable(from, to)) return [];
  const movesTable = await from.holds(sql`${from.oid} is not null and (
    select table_oid from ${ledgerTable(from.schema, "targets")} where target = ${from.name}) is distinct from ${to.oid}`);
  return [{ datasource, from, to, movesTable }];
}

/** The first of the places where a ledger knows the DataSource. */
export async function findCopy(datasource: string, places: TargetTable[]): Promise<TargetTable | undefined> {
  for (const place of places) {
    const isBound = sql`exists (
      select from ${ledgerTable(place.schema, "targets")} where target = ${place.name} and binding ->> 'datasource' = ${datasource})`;
    if ((await new TargetTable(place.db, place.schema, "odp_load_targets").exists()) && (await place.holds(isBound)))
      return place;
  }
  return undefined;
}

async function moveOne(from: TargetTable, to: TargetTable, movesTable: boolean): Promise<void> {
  const { db } = from;
  if (movesTable && from.schema !== to.schema) await from.alter([sql`set schema ${sql.id(to.schema)}`]);
  if (movesTable) await new TargetTable(db, to.schema, from.name).alter([sql`rename to ${sql.id(to.name)}`]);
  const ledgerOid = new TargetTable(db, to.schema, "odp_load_targets").oid;
  const records = {
    targets: {
      columns: sql`ledger_oid, table_oid, has_rows, binding`,
      values: sql`${ledgerOid}, table_oid, has_rows, binding from moved`,
    },
    requests: { columns: sql`request`, values: sql`request from moved order by sequence` },
    errors: {
      columns: sql`status, request, key, change, reason`,
      values: sql`status, request, key, change, reason from moved order by id`,
    },
  };
  for (const kind of ["targets", "requests", "errors"] as const) {
    await sql`delete from ${ledgerTable(to.schema, kind)} where target = ${to.name}`.execute(db);
    await sql`
      with moved as (delete from ${ledgerTable(from.schema, kind)} where target = ${from.name} returning *)
      insert into ${ledgerTable(to.schema, kind)} (target, ${records[kind].columns}) select ${to.name}, ${records[kind].values}`.execute(
      db,
    );
  }
}
