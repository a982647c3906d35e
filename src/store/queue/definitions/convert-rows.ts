import { sql } from "kysely";
import { createdLines, storedCreates } from "../../../core/model/change.ts";
import type { DataSource } from "../../../core/model/datasource.ts";
import { hasCode } from "../../../core/model/errors.ts";
import { between } from "../../../core/model/pointer.ts";
import { type Posting, rowEncoder } from "../../../core/model/posting.ts";
import { RowErrors } from "../../../core/model/row-errors.ts";
import type { Line } from "../../../core/types/line.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { preferKeyOrder, readStateRuns } from "../read-state.ts";
import { deleteOldest } from "../reorganization/deletions.ts";
import { measureSnapshot } from "../snapshots.ts";
import { queueItself } from "../write/pack-units.ts";
import { replaceLines } from "../write/state-table.ts";

/** Converts a line of one definition for another, or throws "invalid-rows" if a value or the key does not carry over. */
function lineTranslator(previous: DataSource, source: DataSource): (line: Line) => Posting {
  const errors = new RowErrors("row");
  const targets = previous.layout.map((name) => source.findColumn(name));
  const encode = rowEncoder(source, targets, errors, true);
  return (line) => {
    const posting = encode(previous.valuesOf(line), 1);
    if (posting && posting.key !== previous.keyOf(previous.split(line))) errors.add(1, "would get another key");
    errors.throwIfAny();
    return posting!;
  };
}

/** Rewrites the stored rows for a new definition. Returns false if a row does not fit, and the caller must then roll back. */
export async function convertRows(queue: LockedQueue, previous: DataSource, source: DataSource): Promise<boolean> {
  try {
    await (source.keyed ? convertState : convertUnits)(queue, source, lineTranslator(previous, source));
    return true;
  } catch (error) {
    if (hasCode(error, "invalid-rows")) return false;
    throw error;
  }
}

async function convertState(queue: LockedQueue, source: DataSource, translate: (line: Line) => Posting): Promise<void> {
  await preferKeyOrder(queue.trx);
  for await (const run of readStateRuns(queue.trx, source)) {
    await replaceLines(queue.trx, source.id, createdLines(run.toString()).map(translate));
  }
  await deleteOldest(queue, { ...between(queue.tail, queue.head), tsn: queue.head.tsn });
}

async function convertUnits(
  { trx, tail }: LockedQueue,
  source: DataSource,
  translate: (line: Line) => Posting,
): Promise<void> {
  const ours = sql<boolean>`datasource_id = ${source.id} and snapshot_id = ${queueItself}`;
  const units = trx.selectFrom("units").select(["end_position", "data"]).where(ours).orderBy("end_position").limit(1);
  for (let unit = await units.executeTakeFirst(); unit; ) {
    const data = Buffer.from(storedCreates(createdLines(unit.data).map((line) => translate(line).line)));
    await trx
      .updateTable("units")
      .set({ data, bytes: data.length, version: source.version })
      .where(ours)
      .where("end_position", "=", unit.end_position)
      .execute();
    unit = await units.where("end_position", ">", unit.end_position).executeTakeFirst();
  }
  const size = await measureSnapshot(trx, source.id, queueItself);
  const totals = { bytes: tail.bytes + size.bytes, compressedBytes: tail.compressedBytes + size.compressedBytes };
  await sql`update odp.queues set head = head || ${JSON.stringify(totals)} where datasource_id = ${source.id}`.execute(
    trx,
  );
}
