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
import { type PagesRead, type Step, stepsOf, type TableState } from "../tables/table-state.ts";
import type { StoredTable } from "../tables/table-store.ts";
import { storedCopies } from "../write/complete-rows.ts";
import { columnList, encodeRows } from "./chunk-query.ts";
import { PageReader, rowsOfPart } from "./page-reader.ts";
import { advance, ChunkWriter, inBatches } from "./read-progress.ts";
import { type RowCount, RowCounts } from "./row-counts.ts";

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
    const [step] = stepsOf(table.state);
    const done = step?.do === "snapshot" ? step.done : undefined;
    const token = await nextToken(sources.db.sql);
    const served = { answered: table.asked, writes: table.unloggedWrites };
    await untilAborted(holder.connect(), signal).catch((error) => {
      throw sourceFailure(connection, "does not answer", error);
    });
    const exporting = exportSnapshot(connection, holder);
    const shows = exporting.then((snapshot) => snapshot.shows);
    const counts = new RowCounts(table.source, done?.pass ?? token, token, shows);
    table.counts = counts;
    const { name } = await untilAborted(exporting, signal);
    const read = new SnapshotRead(context, table, counts, name);
    isHeld = true;
    await read.scan(done);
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
  readonly #pages: PageReader;
  readonly #writer: ChunkWriter;
  readonly #hasRowIds: boolean;
  #rowsRead = 0;

  constructor(context: CaptureContext, table: CapturedTable, counts: RowCounts, snapshot: string) {
    this.#context = context;
    this.#table = table;
    this.#counts = counts;
    this.#pages = new PageReader(context, table, snapshot);
    this.#writer = new ChunkWriter(table);
    this.#hasRowIds = hasRowIds(table.source.definition);
  }

  async scan(done: PagesRead | undefined): Promise<void> {
    const { sources, connection, stored, signal } = this.#context;
    const { source, description } = this.#table;
    // Once the log is here, every change that the snapshot shows has been stored.
    await stored.reach(await currentPosition(connection, signal), signal);
    if (done) await this.#requireUnchanged(done);
    else await untilAborted(this.#counts.clear(sources.db, "<"), signal);
    this.#rowsRead = done?.rows ?? 0;
    let checksum = BigInt(done?.checksum ?? 0);
    for await (const { rows, part, last, sum } of this.#pages.after(done)) {
      await untilAborted(failpoint("chunk-read", source), signal);
      checksum += sum;
      const now = { pass: this.#counts.pass, part, last, rows: this.#rowsRead + rows.length, checksum: `${checksum}` };
      await this.#store(encodeRows(this.#table, source.transferred, rows, this.#rowsRead), now);
    }
    for (const part of description.parts) if (part.relkind === "f") await this.#scanForeign(part);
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

  /** A snapshot ends with its session. The rest may be read under another, if the rows that were read are just the same in it. */
  async #requireUnchanged(done: PagesRead): Promise<void> {
    const isOvertaken = await this.#counts.isOvertaken(this.#context.sources.db.sql);
    if (!isOvertaken && `${await this.#pages.checksumUpTo(done)}` === done.checksum) return;
    const { state } = this.#table;
    await this.#table.save(this.#context, async () => ({ state: { ...state, steps: this.#stepsAt(undefined) } }));
    throw new Outdated();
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
        await this.#store(postings, undefined);
    });
  }

  async #store(read: Posting[], done: PagesRead | undefined): Promise<void> {
    if (read.length === 0) return;
    const copies = new Map<string, number>();
    for (const { key } of read) copies.set(key, (copies.get(key) ?? 0) + 1);
    await this.#table.save(this.#context, async (queue) => {
      const totals = await this.#counts.add(queue.trx, copies, false);
      const postings = this.#hasRowIds ? numbered(read, copies, totals) : this.#unlessNewer(read, totals);
      const counts = await this.#writer.write(queue, postings);
      const state = this.#stateAfter(counts, this.#stepsAt(done));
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
    const counted = await this.#counts.lookUp(trx, [...new Set(keys.map((key) => this.#counts.keyOf(key)))]);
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

  #stepsAt(done: PagesRead | undefined): Step[] {
    return [{ do: "snapshot", ...(done && { done }) }, ...stepsOf(this.#table.state).slice(1)];
  }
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
