import { definitionChanged } from "../../catalog/catalog.ts";
import { copyOut } from "../../db/copy-out.ts";
import type { Database } from "../../db/database.ts";
import { skipChanges } from "../../model/change.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { unitChanges } from "../write/pack-units.ts";

/** The changes from position `from` up to `to`, in the queue or in a snapshot. */
export interface Span {
  snapshotId: number;
  from: number;
  to: number;
}

interface Batch {
  runs: Buffer[];
  end: number;
}

const usualBatchBytes = 2 * 1024 * 1024;
const crowdedBatchBytes = 128 * 1024;
/** A reader that stalls keeps what was read for it. So beyond this many, each gets small batches and none ahead. */
const crowd = 12;
let readers = 0;
const batchUnits = 1000;

/** Reads a span in bounded batches, holding no connection while the caller works. A gap is an error, never skipped. */
export async function* readUnits(db: Database, source: DataSource, span: Span): AsyncGenerator<Buffer> {
  const readFrom = (from: number): Promise<Batch> | undefined => {
    if (from >= span.to) return undefined;
    const batch = readBatch(db, source, { ...span, from });
    // The caller may stop before it comes to this one.
    batch.catch(() => {});
    return batch;
  };
  readers++;
  try {
    for (let pending = readFrom(span.from); pending; ) {
      const { runs, end } = await pending;
      const ahead = readers > crowd ? undefined : readFrom(end);
      yield* runs;
      pending = ahead ?? readFrom(end);
    }
  } finally {
    readers--;
  }
}

async function readBatch(db: Database, source: DataSource, { snapshotId, from, to }: Span): Promise<Batch> {
  // COPY takes no parameters. BigInt throws on anything but a whole number.
  const [id, snapshot, after, before] = [source.id, snapshotId, from, to].map(BigInt);
  const batchBytes = readers > crowd ? crowdedBatchBytes : usualBatchBytes;
  const rows = await copyOut(
    db,
    `select end_position, changes, version, data from (
       select *, sum(bytes) over (order by end_position rows unbounded preceding) - bytes as bytes_before
       from odp.units
       where datasource_id = ${id} and snapshot_id = ${snapshot}
         and end_position > ${after} and end_position < ${before} + ${unitChanges}
       order by end_position limit ${batchUnits}
     ) as batch
     where bytes_before < ${batchBytes} and end_position - changes < ${before}
     order by end_position`,
  );
  const batch: Batch = { runs: [], end: from };
  for (const [endPosition, changes, version, data] of rows as [Buffer, Buffer, Buffer, Buffer][]) {
    const end = Number(endPosition.readBigInt64BE());
    const start = end - changes.readInt32BE();
    if (start > batch.end) break;
    if (version.readInt32BE() > source.version) throw definitionChanged(source);
    const first = skipChanges(data, 0, batch.end - start);
    batch.runs.push(data.subarray(first, end > to ? skipChanges(data, first, to - batch.end) : data.length));
    batch.end = Math.min(end, to);
  }
  if (batch.end === from) throw dataReorganized(`The changes of ${source.name} from position ${from} on`);
  return batch;
}

export function dataReorganized(
  what: string,
  remedy = "To start over, end the subscription and subscribe again.",
): OdpError {
  return new OdpError("data-reorganized", `${what} were deleted by reorganization. ${remedy}`);
}
