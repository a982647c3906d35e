import { sql } from "kysely";
import type pg from "pg";
import type { Counts } from "../../../core/model/derive-changes.ts";
import { OdpError } from "../../../core/model/errors.ts";
import { deletionOf, type Posting, postingsPerBatch } from "../../../core/model/posting.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { unescapeValue } from "../../../core/types/line.ts";
import { repeat } from "../../../store/db/background-work.ts";
import type { Sql } from "../../../store/db/database.ts";
import { nextToken } from "../../../store/db/lease.ts";
import { keysAfter } from "../../../store/queue/read-state.ts";
import { writeToQueue } from "../../../store/queue/write/queue-writer.ts";
import { takeSlot, untilAborted } from "../../abortable.ts";
import { inSession, type SourceConnection, sourceFailure } from "../../connections/source-session.ts";
import { readPostings } from "../../table/read-table.ts";
import { splitRowId } from "../../table/row-ids.ts";
import type { CaptureContext } from "../capture-context.ts";
import type { Part } from "../catalog/describe-table.ts";
import { Outdated } from "../error-policy.ts";
import { failpoint } from "../failpoints.ts";
import { currentPosition, parseVisibility, type Visibility, withoutTimeLimits } from "../source-transactions.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import { type Step, stepsOf, type TableState } from "../tables/table-state.ts";
import type { StoredTable } from "../tables/table-store.ts";
import { storedCopies } from "../write/complete-rows.ts";
import { columnList, encodeRows } from "./chunk-query.ts";
import { type CountedChunk, CountedChunks, type CountedRow } from "./counted-chunks.ts";
import { type PageChunk, PageReader, type Pages, rowsOfPart } from "./page-reader.ts";
import { advance, ChunkWriter, inBatches } from "./read-progress.ts";
import { countedKey, type RowCount, RowCounts } from "./row-counts.ts";

const keysPerCommit = 5000;
/** The source ends the snapshot if this process stalls, so that it does not hold back vacuum for ever. */
const holding = { pingMilliseconds: 5000, idleSeconds: 30 };

/**
 * Reads a table that cannot be read by its key. Its rows move when they are updated, so it is read by their places in
 * its files, and all chunks share one snapshot. The session that holds that snapshot locks no table.
 */
export async function readUnderSnapshot(context: CaptureContext, table: CapturedTable): Promise<void> {
  const { sources, connection, signal } = context;
  const leave = await takeSlot(context.snapshots, signal);
  const holder = connection.db.newClient();
  const ping = (): Promise<boolean> => holder.query("select").then(Boolean, () => false);
  const stopPinging = repeat(holding.pingMilliseconds, sources.log, "holding a snapshot", ping);
  let isHeld = false;
  try {
    const { pass } = table;
    const token = await nextToken(sources.db.sql);
    const served = { answered: table.asked, writes: table.unloggedWrites };
    await untilAborted(holder.connect(), signal).catch((error) => {
      throw sourceFailure(connection, "does not answer", error);
    });
    const exporting = exportSnapshot(connection, holder);
    const shows = exporting.then((snapshot) => snapshot.shows);
    const counts = new RowCounts(table.source, pass ?? token, token, shows);
    table.counts = counts;
    const { name } = await untilAborted(exporting, signal);
    const read = new SnapshotRead(context, table, counts, name);
    isHeld = true;
    await read.scan(pass !== undefined);
    isHeld = false;
    await holder.end();
    await read.finish(served);
    table.counts = undefined;
    await untilAborted(counts.clear(sources.db, "<="), signal);
  } catch (error) {
    throw isHeld && !signal.aborted && !(await ping()) ? new Outdated() : error;
  } finally {
    table.counts = undefined;
    stopPinging();
    void holder.end();
    leave();
  }
}

async function exportSnapshot(
  connection: SourceConnection,
  holder: pg.Client,
): Promise<{ name: string; shows: Visibility }> {
  const statements = `
    begin; ${withoutTimeLimits}; set idle_in_transaction_session_timeout = '${holding.idleSeconds}s'; commit;
    begin isolation level repeatable read read only; select pg_export_snapshot() as name, pg_current_snapshot()::text as snapshot`;
  const results = await holder.query(statements).catch((error) => {
    throw sourceFailure(connection, "failed", error);
  });
  const { name, snapshot } = [results].flat().at(-1)!.rows[0];
  return { name, shows: parseVisibility(snapshot) };
}

class SnapshotRead {
  readonly #context: CaptureContext;
  readonly #table: CapturedTable;
  readonly #counts: RowCounts;
  readonly #chunks: CountedChunks;
  readonly #pages: PageReader;
  readonly #writer: ChunkWriter;
  readonly #hasRowIds: boolean;
  #rowsRead = 0;
  #chunkCount = 0;

  constructor(context: CaptureContext, table: CapturedTable, counts: RowCounts, snapshot: string) {
    this.#context = context;
    this.#table = table;
    this.#counts = counts;
    this.#chunks = new CountedChunks(table.source, counts.pass);
    this.#pages = new PageReader(context, table, snapshot);
    this.#writer = new ChunkWriter(table);
    this.#hasRowIds = hasRowIds(table.source.definition);
  }

  async scan(wasBrokenOff: boolean): Promise<void> {
    const { sources, connection, stored, signal } = this.#context;
    // Once the log is here, every change that the snapshot shows has been stored.
    await stored.reach(await currentPosition(connection, signal), signal);
    await untilAborted(this.#counts.clear(sources.db, "<"), signal);
    const done = wasBrokenOff ? await this.#revisit() : [];
    for await (const chunk of this.#pages.after(done)) await this.#storePages(chunk, this.#chunkCount++);
    for (const part of this.#table.description.parts) if (part.relkind === "f") await this.#scanForeign(part);
  }

  /** Deletes what the table no longer has, and goes on to the next step. */
  async finish(served: Pick<StoredTable, "answered" | "writes">): Promise<void> {
    const table = this.#table;
    const later = stepsOf(table.state)
      .slice(1)
      .filter((step) => step.do !== "sweep");
    for (let after: string | null = null, isDone = false; !isDone; ) {
      await this.#table.save(this.#context, async (queue) => {
        const keys: string[] = this.#writer.beganEmpty
          ? []
          : await keysAfter(queue.trx, table.source.id, after, keysPerCommit);
        const deletes = this.#deletesAmong(queue.trx, keys);
        const counts = await writeToQueue(queue, table.source, (writer) => writer.apply(deletes, "row"));
        [after, isDone] = [keys.at(-1) ?? null, keys.length < keysPerCommit];
        if (!isDone) return { ...table.noting(counts), state: this.#stateAfter(counts, stepsOf(table.state)) };
        const state = await advance(queue.trx, table, later);
        return { ...served, ...table.noting(counts), state, rows_read: this.#rowsRead, compared_at: queue.now };
      });
    }
  }

  /**
   * Brings what was read under earlier snapshots up to this one, and gives the last pages of each part. All rows that
   * are gone are taken back first, so that one which has moved is never counted twice.
   */
  async #revisit(): Promise<Pages[]> {
    const db = this.#context.sources.db.sql;
    const incomplete: number[] = [];
    const done: Pages[] = [];
    this.#rowsRead = this.#table.stored.rows_read;
    for (let chunk = await this.#chunks.find(db, 0); chunk; chunk = await this.#chunks.find(db, ++this.#chunkCount)) {
      if (await this.#takeBackGone(chunk)) incomplete.push(chunk.number);
      if (chunk.pages) done[chunk.pages.part] = chunk.pages;
    }
    for (const number of incomplete) {
      const { pages, rows } = (await this.#chunks.find(db, number))!;
      const known = rows.map(({ version }) => version);
      for await (const chunk of this.#pages.within(pages!, known)) await this.#storePages(chunk, number);
    }
    return done;
  }

  /** Counts those rows of a chunk no more that are gone or overtaken. Gives whether its pages have rows that it lacks. */
  async #takeBackGone({ number, pages, rows }: CountedChunk): Promise<boolean> {
    const [present, overtaken] = await Promise.all([
      pages && this.#pages.versionsIn(pages).then((versions) => new Set(versions)),
      this.#chunks.overtakenAmong(this.#context.sources.db.sql, rows),
    ]);
    const stays = ({ version, key }: CountedRow): boolean => present?.has(version) === true && !overtaken.has(key);
    const [kept, gone] = [rows.filter(stays), rows.filter((row) => !stays(row))];
    if (gone.length > 0) {
      await this.#table.save(this.#context, async ({ trx }) => {
        await this.#counts.add(trx, tally(gone, -1), false);
        await this.#chunks.keepOnly(trx, number, kept);
        return { rows_read: this.#rowsRead - gone.length };
      });
      this.#rowsRead -= gone.length;
    }
    return kept.length < (present?.size ?? 0);
  }

  /** A foreign table has neither pages nor our snapshot, so it is read in one statement. */
  #scanForeign(part: Part): Promise<void> {
    const { source, description } = this.#table;
    return inSession(this.#context.connection, "read", this.#context.signal, async (session) => {
      const [table, from] = [
        { session, source, relation: description.relation },
        rowsOfPart(this.#table, part, columnList(description), sql``),
      ];
      for await (const postings of readPostings(table, source.transferred, from, postingsPerBatch))
        await this.#store(postings, [], { number: this.#chunkCount++, pages: null });
    });
  }

  async #storePages({ pages, rows, versions }: PageChunk, number: number): Promise<void> {
    const { source } = this.#table;
    await untilAborted(failpoint("chunk-read", source), this.#context.signal);
    await this.#store(encodeRows(this.#table, source.transferred, rows, this.#rowsRead), versions, { number, pages });
  }

  async #store(read: Posting[], versions: string[], chunk: Omit<CountedChunk, "rows">): Promise<void> {
    const copies = tally(read, 1);
    const rows = read.map(({ key }, at) => ({ version: versions[at] ?? "", key }));
    await this.#table.save(this.#context, async (queue) => {
      await this.#chunks.add(queue.trx, { ...chunk, rows });
      const totals = await this.#counts.add(queue.trx, copies, false);
      const postings = this.#hasRowIds ? numbered(read, copies, totals) : this.#unlessNewer(read, totals);
      const counts = await this.#writer.write(queue, postings);
      const steps: Step[] = [{ do: "snapshot", pass: this.#counts.pass }, ...stepsOf(this.#table.state).slice(1)];
      const state = this.#stateAfter(counts, steps);
      return { ...this.#table.noting(counts), state, rows_read: this.#rowsRead + read.length };
    });
    this.#rowsRead += read.length;
    await failpoint("chunk-written", this.#table.source);
  }

  #unlessNewer(read: Posting[], totals: Map<string, RowCount>): Posting[] {
    const { source, description } = this.#table;
    const repeated = read.find(({ key }) => totals.get(key)!.copies > 1);
    if (!repeated) return read.filter(({ key }) => !totals.get(key)!.isNewer);
    const [fields, values] = [source.keyColumns.map(({ name }) => name), repeated.key.split("\t").map(unescapeValue)];
    throw new OdpError(
      "invalid-rows",
      `A row of ${description.relation.title} repeats the key of another: (${fields.join(", ")}) = (${values.join(", ")}). Make these columns unique again.`,
    );
  }

  async *#deletesAmong(trx: Sql, keys: string[]): AsyncGenerator<Posting[]> {
    if (keys.length === 0) return;
    const counted = await this.#counts.lookUp(trx, [
      ...new Set(keys.map((key) => countedKey(this.#table.source, key))),
    ]);
    if (!this.#hasRowIds) return yield* inBatches(keys.filter((key) => !counted.has(key)).map(deletionOf));
    const surplus = keys.map(splitRowId).filter(({ digest, copy }) => copy > (counted.get(digest) ?? 0));
    // All surplus copies of a row go in one commit, since the log relies on equal rows being numbered without gaps.
    const stored = await storedCopies(trx, this.#table.source.id, [...new Set(surplus.map(({ digest }) => digest))]);
    const deletes: Posting[] = [];
    for (const [digest, copies] of stored) {
      for (let copy = copies; copy > (counted.get(digest) ?? 0); copy--) {
        if (deletes.push(deletionOf(`${digest}-${copy}`)) === postingsPerBatch) yield deletes.splice(0);
      }
    }
    yield deletes;
  }

  /** An update arrives as a create now and a delete later, so a comparison that finds a difference puts the table in doubt. */
  #stateAfter({ created, updated, deleted }: Counts, steps: Step[]): TableState {
    const name = this.#table.state.name as "reading" | "comparing" | "failed";
    return { name: name === "comparing" && created + updated + deleted > 0 ? "reading" : name, steps };
  }
}

/** By key, so many for each of these rows. */
function tally(rows: { key: string }[], each: 1 | -1): Map<string, number> {
  const copies = new Map<string, number>();
  for (const { key } of rows) copies.set(key, (copies.get(key) ?? 0) + each);
  return copies;
}

/** Gives equal rows the numbers up to their total. A number below 1 stands for a row that a newer change has deleted. */
function numbered(read: Posting[], copies: Map<string, number>, totals: Map<string, RowCount>): Posting[] {
  const left = new Map(copies);
  return read.flatMap((posting) => {
    const digest = posting.key;
    left.set(digest, left.get(digest)! - 1);
    const copy = totals.get(digest)!.copies - left.get(digest)!;
    const key = `${digest}-${copy}`;
    return copy < 1 ? [] : { ...posting, key, line: posting.line.replace(digest, key) };
  });
}
