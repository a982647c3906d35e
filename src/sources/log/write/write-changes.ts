import { BatchTooHeavy, deletionOf, type Posting, postingsPerBatch } from "../../../core/model/posting.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import type { LockedQueue } from "../../../store/queue/queue-locks.ts";
import { type PostWriter, writeToQueue } from "../../../store/queue/write/queue-writer.ts";
import { missingKeys } from "../../compare-rows.ts";
import { inSession } from "../../connections/source-session.ts";
import type { CaptureContext } from "../capture-context.ts";
import { noteOvertaken } from "../read/counted-chunks.ts";
import { fillOf, patchesFor } from "../read/fill-defaults.ts";
import { unchanged } from "../stream/tuple.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import type { ChangeReader, TableChange } from "./change-reader.ts";
import { withGenerated, withRowIds, withUnchangedValues } from "./complete-rows.ts";
import { matchWithRead } from "./match-with-read.ts";

const charactersPerBatch = 1024 * 1024;
const noRows = { count: 0, batches: () => [] };

interface Target {
  context: CaptureContext;
  queue: LockedQueue;
  table: CapturedTable;
  writer: PostWriter;
}

/** Writes changes of one table, as its reader gave them, in order. */
export function writeChanges(
  context: CaptureContext,
  queue: LockedQueue,
  table: CapturedTable,
  changes: TableChange[],
): Promise<void> {
  table.logWrites++;
  return writeToQueue(queue, table.source, async (writer) => {
    const writeRun = async (run: TableChange[]): Promise<void> => {
      if (run.length === 0) return;
      const target = { context, queue, table, writer };
      await fillFirst(target, run);
      await writeRows(target, await matchWithRead(queue, table, run));
    };
    let next = 0;
    for (const [at, { kind }] of changes.entries()) {
      if (kind !== "truncate") continue;
      await writeRun(changes.slice(next, at));
      await writer.apply(missingKeys(queue.trx, table.source, noRows), "row");
      next = at + 1;
    }
    await writeRun(changes.slice(next));
  });
}

/** An update that sets a new column to null would otherwise look like none, and the row would get the default later. */
async function fillFirst({ queue, table, writer }: Target, changes: TableChange[]): Promise<void> {
  const fill = fillOf(table.state);
  if (!fill) return;
  const keys = changes.flatMap(({ row }) => (row === undefined ? [] : table.reader!.encoder.keyOf(row)));
  await writer.apply(await patchesFor(queue, fill, keys), "row");
}

/** Mostly an unchanged value is left to the write path, as in a patch. That cannot serve a new key or a generated column. */
async function writeRows(target: Target, changes: TableChange[]): Promise<void> {
  const { context, queue, table, writer } = target;
  const { source, description } = table;
  const { columns } = description;
  const reader = table.reader!;
  const numbersRows = hasRowIds(source.definition);
  const write = async (complete: TableChange[]): Promise<void> => {
    await writer.apply(postingBatches(reader, complete), "row");
    await table.counts?.noteChanges(queue.trx, reader.encoder, complete);
    await noteOvertaken(queue.trx, table, complete);
  };
  if (reader.isSelfContained && !changes.some(({ old, row }) => old !== undefined && row?.includes(unchanged)))
    return write(changes);
  let filled: Iterable<TableChange>;
  try {
    filled = numbersRows ? changes : await withUnchangedValues(queue.trx, source.id, reader, changes);
  } catch (error) {
    if (!(error instanceof BatchTooHeavy)) throw error;
    await writeRows(target, changes.slice(0, changes.length >> 1));
    return writeRows(target, changes.slice(changes.length >> 1));
  }
  for (let batch of batchesOf(filled)) {
    if (columns.some(({ generation }) => generation)) {
      batch = await inSession(context.connection, "read", context.signal, (session) =>
        withGenerated(session, columns, batch, numbersRows),
      );
    }
    await write(numbersRows ? await withRowIds(queue.trx, source.id, columns, batch) : batch);
  }
}

function* postingBatches({ encoder }: ChangeReader, changes: TableChange[]): Generator<Posting[]> {
  for (const batch of batchesOf(changes)) {
    const postings: Posting[] = [];
    for (const { old, row } of batch) {
      const posting = row === undefined ? undefined : encoder.postingOf(row);
      const key = old === undefined ? undefined : encoder.keyOf(old);
      if (key !== undefined && key !== posting?.key) postings.push(deletionOf(key));
      if (posting) postings.push(posting);
    }
    yield postings;
  }
}

function* batchesOf(changes: Iterable<TableChange>): Generator<TableChange[]> {
  let [batch, characters] = [[] as TableChange[], 0];
  for (const change of changes) {
    characters += change.row?.length ?? 0;
    if (batch.push(change) < postingsPerBatch && characters < charactersPerBatch) continue;
    yield batch;
    [batch, characters] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
