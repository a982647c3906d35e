import type { Sql } from "../db/database.ts";
import { deliverChanges } from "../formats/deliver-changes.ts";
import type { ChangeStream } from "../formats/render-changes.ts";
import { type Spool, spool } from "../formats/spool.ts";
import { wholeLines } from "../formats/whole-lines.ts";
import type { DataSource } from "../model/datasource.ts";
import { escapeValue } from "../model/line.ts";
import type { Predicate } from "../model/predicate.ts";
import { inStateSnapshot, readStateRuns } from "../queue/read/read-state.ts";
import { lookUpLines } from "../queue/write/state-table.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";
import { readRows } from "./read-rows.ts";

/** Some of the rows that match, by their places in the source's order. */
export interface Window {
  predicate?: Predicate | undefined;
  skip: number;
  top: number;
  /** Whether to count all rows that match. */
  counts: boolean;
  signal: AbortSignal;
}

export interface WindowRows {
  /** As creates. */
  changes: ChangeStream;
  rows: number;
  /** Set if it was asked for. */
  count: number | undefined;
}

/** Reads no further than the window needs and stores nothing. `use` may be slow, since no connection waits for it. */
export async function readWindow<Result>(
  provider: Provider,
  source: DataSource,
  window: Window,
  use: (found: WindowRows) => Promise<Result>,
): Promise<Result> {
  const { predicate, skip, top, counts, signal } = window;
  const direct = { predicate, limit: counts || top === Infinity ? undefined : skip + top, signal };
  const { copy, rows, count } =
    source.keyed && !extractorFor(provider, source)
      ? await inStateSnapshot(provider.queues.db.sql, source, (trx) => cutFromState(trx, source, window))
      : await cutWindow(readRows(provider, source, direct), source, { ...window, predicate: undefined });
  try {
    return await use({ changes: wholeLines(copy.read()), rows, count: counts ? count : undefined });
  } finally {
    await copy.close();
  }
}

interface Cut {
  copy: Spool;
  rows: number;
  count: number;
}

/** The index finds a row by its key. Without a predicate it also does the skipping and the counting. */
async function cutFromState(trx: Sql, source: DataSource, window: Window): Promise<Cut> {
  const { predicate, skip } = window;
  if (predicate) {
    const key = onlyKey(source, predicate);
    if (key === undefined) return cutWindow(readStateRuns(trx, source), source, window);
    const lines = await lookUpLines(trx, source.id, [key]);
    return cutWindow(
      Array.from(lines.values(), (line) => Buffer.from(`C${line}\n`)),
      source,
      window,
    );
  }
  const state = trx.selectFrom("state").where("datasource_id", "=", source.id);
  const last =
    skip > 0 &&
    (await state
      .select("key")
      .orderBy("key")
      .offset(skip - 1)
      .limit(1)
      .executeTakeFirst());
  const runs = last === undefined ? [] : readStateRuns(trx, source, last ? last.key : undefined);
  const counted =
    window.counts && (await state.select(({ fn }) => fn.countAll<number>().as("count")).executeTakeFirst());
  const cut = await cutWindow(runs, source, { ...window, skip: 0, counts: false });
  return counted ? { ...cut, count: counted.count } : cut;
}

/** The one key that can match, if the predicate fixes every key field. */
function onlyKey(source: DataSource, predicate: Predicate): string | undefined {
  const values: string[] = [];
  for (const part of predicate.op === "and" ? predicate.of : [predicate]) {
    if (part.op === "in" && part.values.length === 1)
      values[source.column(part.field).slot] = escapeValue(part.values[0]!);
  }
  return source.keyColumns.every(({ slot }) => slot in values) ? source.keyOf(values) : undefined;
}

async function cutWindow(
  runs: ChangeStream,
  source: DataSource,
  { predicate, skip, top, counts, signal }: Window,
): Promise<Cut> {
  const kept: Buffer[] = [];
  let [count, rows] = [0, 0];
  const keep = deliverChanges({ source, mode: "full", columns: source.transferred, predicate }, (bytes, start, end) => {
    if (++count <= skip || rows >= top) return;
    rows++;
    kept.push(bytes.subarray(start - 1, end + 1));
  });
  async function* cut(): AsyncGenerator<Buffer> {
    for await (const run of runs) {
      signal.throwIfAborted();
      keep(run);
      yield Buffer.concat(kept.splice(0));
      if (rows >= top && !counts) return;
    }
  }
  return { copy: await spool(cut()), rows, count };
}
