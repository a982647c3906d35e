import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import { createdLines } from "../../../core/model/change.ts";
import { type DataSource, emptySlot } from "../../../core/model/datasource.ts";
import { joinValues, type Line } from "../../../core/types/line.ts";
import { textArray } from "../../db/binary-values.ts";
import type { Sql } from "../../db/database.ts";
import { isHeld } from "../../db/lease.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { Queues } from "../queues.ts";
import { preferKeyOrder, stateRunAfter } from "../read-state.ts";
import { queueItself } from "../write/pack-units.ts";
import { replaceLines } from "../write/state-table.ts";

// A field that is gone keeps its place in the stored lines. Where its column was excluded, the values there are blanked,
// in short commits so that the queue goes on.

type Needs = Pick<Queues, "db" | "locks">;
type Blank = (line: Line) => Line;

const unitBytesPerCommit = 2 * 1024 * 1024;
const unitsPerCommit = 1000;
const pollMilliseconds = 200;

/** Belongs in the commit that drops the field. A reported failure may quote a value, and is reported again if it lasts. */
export async function notePurge(trx: Sql, { id, version }: DataSource): Promise<void> {
  await trx
    .insertInto("purges")
    .values({ datasource_id: id, version })
    .onConflict((conflict) => conflict.column("datasource_id").doUpdateSet({ version }))
    .execute();
  await trx.updateTable("subscriptions").set({ failure: null }).where("datasource_id", "=", id).execute();
}

/** The names of the DataSources that still hold such values. */
export async function listPurges(db: Sql): Promise<string[]> {
  const rows = await db.selectFrom("purges").innerJoin("datasources", "id", "datasource_id").select("name").execute();
  return rows.map(({ name }) => name);
}

/** It can be repeated, also by several instances at once. */
export async function purgeValues(queues: Needs, source: DataSource, signal: AbortSignal): Promise<void> {
  const db = queues.db.sql;
  const blank: Blank = (line) =>
    joinValues(line.split("\t").map((value, slot) => (source.layout[slot] === emptySlot ? "" : value)));
  // The state comes first, since the line before an update and the lines of a snapshot are copied from it.
  await purgeState(queues, source, blank, signal);
  const copying = await runningSnapshots(db, source);
  await purgeUnits(queues, source, blank, signal);
  if (copying.length > 0) {
    while ((await runningSnapshots(db, source)).some((id) => copying.includes(id)))
      await setTimeout(pollMilliseconds, undefined, { signal });
    await purgeUnits(queues, source, blank, signal);
  }
  await db.deleteFrom("purges").where("datasource_id", "=", source.id).where("version", "<=", source.version).execute();
}

async function purgeState({ locks }: Needs, source: DataSource, blank: Blank, signal: AbortSignal): Promise<void> {
  let after: string | undefined;
  do {
    signal.throwIfAborted();
    after = await locks.run(source, async ({ trx }) => {
      await preferKeyOrder(trx);
      const [run] = (await stateRunAfter(source, after).execute(trx)).rows;
      const rows = createdLines(run?.data ?? "").flatMap((stored) => {
        const line = blank(stored);
        return line === stored ? [] : { key: source.keyOf(source.split(line)), line };
      });
      if (rows.length > 0) await replaceLines(trx, source.id, rows);
      return run?.lastKey;
    });
  } while (after !== undefined);
}

interface Place {
  snapshot: number;
  end: number;
}

async function purgeUnits({ locks }: Needs, source: DataSource, blank: Blank, signal: AbortSignal): Promise<void> {
  for (let after: Place | undefined = { snapshot: queueItself, end: 0 }; after; ) {
    signal.throwIfAborted();
    const from: Place = after;
    after = await locks.run(source, (queue) => purgeUnitsAfter(queue, from, blank));
  }
}

/** A unit keeps its count of bytes, which the totals of all pointers include. */
async function purgeUnitsAfter(queue: LockedQueue, after: Place, blank: Blank): Promise<Place | undefined> {
  const { trx, datasourceId, tail } = queue;
  const { rows } = await sql<Place & { data: string; size: number }>`
    select snapshot_id as snapshot, end_position as end, data, pg_column_size(data) as size from (
      select *, sum(bytes) over (order by snapshot_id, end_position rows unbounded preceding) - bytes as bytes_before
      from odp.units where datasource_id = ${datasourceId} and (snapshot_id, end_position) > (${after.snapshot}, ${after.end})
      order by snapshot_id, end_position limit ${unitsPerCommit}
    ) as weighed where bytes_before < ${unitBytesPerCommit} order by 1, 2`.execute(trx);
  if (rows.length === 0) return undefined;
  const { snapshot } = rows[0]!;
  const units = rows.filter((unit) => unit.snapshot === snapshot);
  const changed = units.flatMap((unit) => {
    const lines = unit.data.slice(0, -1).split("\n");
    const data = `${lines.map((line) => line[0] + blank(line.slice(1))).join("\n")}\n`;
    return data === unit.data ? [] : { ...unit, data };
  });
  const ends = changed.map(({ end }) => end);
  const own = sql`datasource_id = ${datasourceId} and snapshot_id = ${snapshot} and end_position = any(${ends})`;
  await sql`
    update odp.units set data = purged
    from unnest(${ends}::bigint[], ${textArray(changed.map(({ data }) => data))}) as given (place, purged)
    where ${own} and end_position = place`.execute(trx);
  if (snapshot === queueItself) {
    // The room that is freed counts as if it were reorganized, so that the queue's size stays right.
    const { rows: now } = await sql<{ size: number }>`
      select coalesce(sum(pg_column_size(data)), 0) as size from odp.units where ${own}`.execute(trx);
    const freed = changed.reduce((sum, { size }) => sum + size, 0) - now[0]!.size;
    const moved = JSON.stringify({ ...tail, compressedBytes: tail.compressedBytes + freed });
    await trx.updateTable("queues").set({ tail: moved }).where("datasource_id", "=", datasourceId).execute();
  }
  return { snapshot, end: units.at(-1)!.end };
}

async function runningSnapshots(db: Sql, { id }: DataSource): Promise<number[]> {
  const { rows } = await sql<{ id: number }>`
    select id from odp.requests
    where datasource_id = ${id} and status = 'running' and has_snapshot and ${isHeld()}`.execute(db);
  return rows.map((row) => row.id);
}
