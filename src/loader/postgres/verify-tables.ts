import { type Kysely, type RawBuilder, sql } from "kysely";
import type pg from "pg";
import type { OdpClient } from "../../client/client.ts";
import { isProblem } from "../../client/errors.ts";
import { sameJson } from "../../core/model/definition.ts";
import type { Verification } from "../../core/model/request.ts";
import { BrokenChain, recordOf } from "../continuity.ts";
import { blameFor } from "../error-policy.ts";
import { cancelRequest } from "../open-requests.ts";
import { RequestRows } from "../request-rows.ts";
import type { Binding } from "../target.ts";
import { conflict, defaultPackageSize, type RunOptions, type Transfer } from "../transfer.ts";
import { isCurrent } from "./history.ts";
import { Ledger } from "./ledger.ts";
import { findCopy } from "./move-tables.ts";
import type { PostgresTarget } from "./postgres-target.ts";
import type { Statements } from "./statements.ts";
import { TableDestination } from "./table-destination.ts";
import { TargetTable } from "./target-table.ts";
import { rowTexts, withTextRows } from "./text-rows.ts";
// Compares copies with their source. Both go on changing meanwhile, so it takes two steps: the provider compares its state
// with the source, and gives that state as it was at the position of one snapshot of the copy.

export interface Verified extends Differences {
  table: string;
  datasource: string;
  /** "unloaded": the target has no position for it. "failed": it could not be compared. */
  status: "equal" | "differs" | "unloaded" | "failed";
  /** Changes in the source that the provider had not got until now. */
  missed: number;
  /** Changes that wait in the queue, and so were not compared. */
  pending: number;
  error: string | null;
}

interface Differences extends Omit<Verification, "at"> {
  /** In the source. */
  rows: number;
  /** The keys of some rows that differ. */
  examples: string[];
}

const nothing = { rows: 0, missing: 0, extra: 0, changed: 0, examples: [], missed: 0, pending: 0, error: null };
const mostExamples = 5;
const mostAttempts = 5;

export async function* verifyTables(
  client: OdpClient,
  transfers: Transfer[],
  target: PostgresTarget,
  options: RunOptions,
): AsyncGenerator<Verified> {
  for (const transfer of transfers) {
    const named = { table: transfer.mirrors!.title, datasource: transfer.datasource };
    yield await verifyTable(client, transfer, target, options).then(
      (found): Verified => ({ ...named, ...nothing, ...found }),
      (error): Verified => {
        if (["outage", "run"].includes(blameFor(error))) throw error;
        const isOutrun = isProblem(error, "data-reorganized");
        const why = isOutrun ? "The queue no longer has its position. Load it first." : error.message;
        return { ...named, ...nothing, status: "failed", error: why };
      },
    );
  }
}

type Found = Pick<Verified, "status"> & Partial<Verified>;

async function verifyTable(
  client: OdpClient,
  transfer: Transfer,
  target: PostgresTarget,
  options: RunOptions,
): Promise<Found> {
  const { signal } = options;
  let missed = 0;
  for (let attempt = 1; ; attempt++) {
    let before: Layout | undefined;
    const outcome = await target
      .inSnapshot(async (db, connection) => {
        const copy = await findDestination(db, transfer);
        before = layoutOf(copy);
        return (
          copy?.last && compareAtPosition(client, copy, connection, transfer, options, (found) => (missed += found))
        );
      }, signal)
      .catch((error: Error) => error);
    signal?.throwIfAborted();
    // A table that a loader has altered looks empty to an older snapshot, or has other columns.
    const now = await target.inSnapshot(async (db) => layoutOf(await findDestination(db, transfer)), signal);
    const isOvertaken = before !== undefined && !sameJson(before, now);
    if (attempt < mostAttempts && (isOvertaken || (outcome instanceof Error && blameFor(outcome) === "again")))
      continue;
    if (outcome instanceof Error) throw outcome;
    if (isOvertaken) throw conflict("It was altered each time while it was being compared.");
    if (!outcome) return { status: "unloaded" };
    const { subscription, ...differences } = outcome;
    const { missing, extra, changed } = differences;
    const { pendingRows } = await client.subscriptions.update(
      subscription,
      { verification: { missing, extra, changed } },
      { signal },
    );
    return {
      ...differences,
      missed,
      pending: pendingRows,
      status: missing + extra + changed + missed > 0 ? "differs" : "equal",
    };
  }
}

type Layout = [name?: string | undefined, binding?: Binding | undefined];

function layoutOf(copy: TableDestination | undefined): Layout {
  return [copy?.name, copy?.binding];
}

/** It may have yet to follow its source to a new name. */
async function findDestination(db: Kysely<unknown>, transfer: Transfer): Promise<TableDestination | undefined> {
  const places = [transfer, ...transfer.mirrors!.formerNames].map(
    ({ schema, table }) => new TargetTable(db, schema!, table!),
  );
  const table = await findCopy(transfer.datasource, places);
  return table && new TableDestination(`${table.schema}.${table.name}`, table, await new Ledger(table).look(true));
}

async function compareAtPosition(
  client: OdpClient,
  copy: TableDestination,
  connection: pg.ClientBase,
  { datasource, packageSize = defaultPackageSize }: Transfer,
  options: RunOptions,
  onMissed: (changes: number) => void,
): Promise<Differences & { subscription: number }> {
  const [{ requests, datasources }, { signal, onProgress }, binding] = [client, options, copy.binding!];
  const { id, subscription } = await recordOf(client, copy.last!, signal).catch((error) => {
    throw error instanceof BrokenChain ? conflict(`It cannot be continued: ${error.message}.`) : error;
  });
  const { fields: offered } = await datasources.get(datasource, { signal });
  const fields = binding.fields.map(({ name }) => name).filter((name) => offered.some((field) => field.name === name));
  const opened = await requests.openFull(
    datasource,
    { asOf: id, compareSource: true, fields, packageSize },
    { signal },
  );
  try {
    const request = await requests.settle(opened, { signal, onProgress: (running) => onProgress?.(running, 0) });
    onMissed(request.details.missedChanges as number);
    const rows = new RequestRows(client, await datasources.get(datasource, { signal }), request, options);
    // The copy's own fields say how its columns take a value.
    const statements = await copy.statements(
      request.fields.map((name) => binding.fields.find((field) => field.name === name)!),
      binding,
    );
    const found = await withTextRows(statements, connection, { rows, binding }, (incoming) =>
      compareRows(statements, incoming),
    );
    return { ...found, rows: request.rows, subscription: subscription! };
  } finally {
    // That frees the room of its snapshot.
    await cancelRequest(client, opened.id, {}).catch(() => {});
  }
}

/** Postgres spills to disk as it needs to, so there is no limit on size. Rows without a key are counted by their values. */
async function compareRows(statements: Statements, incoming: RawBuilder<unknown>): Promise<Omit<Differences, "rows">> {
  const { table, keys, compared, rules } = statements;
  const [lines, keyTexts] = [rowTexts(statements, compared), rowTexts(statements, keys)];
  const sideOf = (side: "stored" | "incoming"): RawBuilder<unknown> =>
    sql`${keyTexts[side]} as key, md5(${lines[side]})::uuid as digest`;
  const { rows } = await sql<Omit<Differences, "rows">>`
    with unequal as (
      select key, sum(side) as surplus from (
        select ${sideOf("incoming")}, -1 as side from ${incoming}
        union all select ${sideOf("stored")}, 1 from ${table.id} as stored where ${rules.method === "history" ? isCurrent : sql`true`}
      ) as both_sides group by key, digest having sum(side) <> 0),
    by_key as (
      select key, missing, extra, ${keys.length > 0 ? sql`least(missing, extra)` : sql`0`} as changed from (
        select key, sum(greatest(-surplus, 0)) as missing, sum(greatest(surplus, 0)) as extra from unequal group by key) as summed)
    select coalesce(sum(missing - changed), 0)::float8 as missing, coalesce(sum(extra - changed), 0)::float8 as extra,
      coalesce(sum(changed), 0)::float8 as changed,
      array(select key from by_key order by length(key), key limit ${sql.lit(keys.length > 0 ? mostExamples : 0)}) as examples
    from by_key`.execute(table.db);
  return rows[0]!;
}
