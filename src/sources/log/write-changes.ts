import { sql } from "kysely";
import type { DataSource } from "../../model/datasource.ts";
import { BatchTooHeavy, type Posting, postingsPerBatch } from "../../model/posting.ts";
import type { LockedQueue } from "../../queue/queue-locks.ts";
import { writeToQueue } from "../../queue/write/queue-writer.ts";
import { lookUpWith } from "../../queue/write/state-table.ts";
import type { PostWriter } from "../../queue/write/update-mode.ts";
import { missingKeys } from "../compare/missing-keys.ts";
import { inSession, type SourceConnection } from "../connections/source-session.ts";
import type { ChangeReader } from "./change-reader.ts";
import { hasRowIds } from "./describe-table.ts";
import { computeGenerated } from "./generated-columns.ts";
import { appendRowIds } from "./number-rows.ts";
import { type LoggedChange, type Tuple, unchanged } from "./pgoutput.ts";

export interface ChangeTarget {
  queue: LockedQueue;
  source: DataSource;
  reader: ChangeReader;
  connection: SourceConnection;
  signal: AbortSignal;
}

const charactersPerBatch = 1024 * 1024;
const noRows = { count: 0, batches: () => [] };

/** Writes changes of one table, as its reader gave them, in order. */
export function writeChanges(target: ChangeTarget, changes: LoggedChange[]): Promise<void> {
  const { queue, source } = target;
  return writeToQueue(queue, source, async (writer) => {
    let next = 0;
    for (const [at, { kind }] of changes.entries()) {
      if (kind !== "truncate") continue;
      await writeRows(target, writer, changes.slice(next, at));
      await writer.apply(missingKeys(queue.trx, source, noRows), "row");
      next = at + 1;
    }
    await writeRows(target, writer, changes.slice(next));
  });
}

/** Mostly an unchanged value is left to the write path, as in a patch. That cannot serve a new key or a generated column. */
async function writeRows(target: ChangeTarget, writer: PostWriter, changes: LoggedChange[]): Promise<void> {
  const { queue, source, reader, connection, signal } = target;
  const { columns } = reader.description;
  if (reader.isSelfContained && !changes.some(({ old, row }) => old && row?.includes(unchanged))) {
    await writer.apply(postingBatches(reader, changes), "row");
    return;
  }
  try {
    if (!hasRowIds(source)) await fillUnchanged(target, changes);
  } catch (error) {
    if (!(error instanceof BatchTooHeavy)) throw error;
    await writeRows(target, writer, changes.slice(0, changes.length >> 1));
    return writeRows(target, writer, changes.slice(changes.length >> 1));
  }
  for (const batch of batchesOf(changes)) {
    const rows = batch
      .flatMap(({ old, row }) => (hasRowIds(source) ? [old, row] : [row]))
      .filter((row) => row !== undefined);
    if (rows.length > 0 && columns.some(({ generation }) => generation)) {
      await inSession(connection, "read", signal, (session) => computeGenerated(session, columns, rows));
    }
    if (hasRowIds(source)) await appendRowIds(queue.trx, source.id, columns, batch);
    await writer.apply(postingBatches(reader, batch), "row");
  }
}

/** Takes the values that updates left out from the row before: the one in an earlier change, or else the stored one. */
async function fillUnchanged({ queue, source, reader }: ChangeTarget, changes: LoggedChange[]): Promise<void> {
  const { encoder, description } = reader;
  const lacksValue = (text: Tuple[number], place: number): boolean =>
    text === unchanged && !description.columns[place]!.generation;
  const incomplete = new Map(
    changes
      .filter(({ kind, row }) => kind === "update" && row!.some(lacksValue))
      .map((change) => [change, encoder.keyOf(change.old ?? change.row!)]),
  );
  if (incomplete.size === 0) return;
  const keys = [...new Set(incomplete.values())];
  const stored = await lookUpWith(queue.trx, source.id, keys, sql`null`);
  const latest = new Map([...stored.lines].map(([key, line]) => [key, encoder.tupleOf(line)]));
  for (const change of changes) {
    const { row } = change;
    if (!row) continue;
    const before = incomplete.has(change) && latest.get(incomplete.get(change)!);
    if (before) for (const [place, text] of row.entries()) if (lacksValue(text, place)) row[place] = before[place];
    latest.set(encoder.keyOf(row), row);
  }
}

function* postingBatches({ encoder }: ChangeReader, changes: LoggedChange[]): Generator<Posting[]> {
  for (const batch of batchesOf(changes)) {
    const postings: Posting[] = [];
    for (const { old, row } of batch) {
      const [oldKey, posting] = [old && encoder.keyOf(old), row && encoder.postingOf(row)];
      if (oldKey !== undefined && oldKey !== posting?.key)
        postings.push({ action: "delete", key: oldKey, line: "", at: 1 });
      if (posting) postings.push(posting);
    }
    yield postings;
  }
}

function* batchesOf(changes: LoggedChange[]): Generator<LoggedChange[]> {
  for (let next = 0; next < changes.length; ) {
    const first = next;
    for (
      let characters = 0;
      next < changes.length && next - first < postingsPerBatch && characters < charactersPerBatch;
    ) {
      for (const text of changes[next++]!.row ?? []) characters += text?.length ?? 0;
    }
    yield changes.slice(first, next);
  }
}
