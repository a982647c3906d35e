import { hash } from "node:crypto";
import { sql } from "kysely";
import { addHours } from "../../../core/model/clock.ts";
import type { DataSource } from "../../../core/model/datasource.ts";
import type { Counts } from "../../../core/model/derive-changes.ts";
import type { LockedQueue } from "../../../store/queue/queue-locks.ts";
import { inSession } from "../../connections/source-session.ts";
import { clearFailure, noteFailure } from "../../failures.ts";
import { findFollowed } from "../../source-definition.ts";
import { type Following, proposeFollowing, storeFollowing } from "../../table/follow-table.ts";
import { bind } from "../../table/relation.ts";
import { followRename } from "../../table/replicated-tables.ts";
import { listTables, type SourceTable } from "../../table/source-catalog.ts";
import type { CaptureContext } from "../capture-context.ts";
import { captureLease } from "../capture-store.ts";
import { type CatalogEntry, describeTable, readCatalog, type TableDescription } from "../catalog/describe-table.ts";
import type { Inspection } from "../catalog/inspect-tables.ts";
import type { TableShape } from "../catalog/table-shape.ts";
import { blameFor, Outdated } from "../error-policy.ts";
import { failpoint } from "../failpoints.ts";
import type { Chunk } from "../read/chunk.ts";
import type { RowCounts } from "../read/row-counts.ts";
import type { ChangeReader } from "../write/change-reader.ts";
import { nextTask, type Step, stepsOf, type TableState, type Task, takesChanges } from "./table-state.ts";
import { type StoredTable, storeTable } from "./table-store.ts";

/** Work that repeats takes about a tenth of the time, and still comes round once a minute. */
const pause = { factor: 10, least: 1000, most: 45_000 };

/** A log source as its capture knows it. Its state is in `stored`, and changes only through `save`. */
export class CapturedTable {
  source: DataSource;
  stored: StoredTable;
  /** Set once the table is described, as each is that takes changes. */
  reader: ChangeReader | undefined;
  /** From the last look at the catalog. */
  writes: Inspection["writes"] | undefined;
  /** The number of the last request that wants it compared, or tried again. */
  asked: number;
  /** How many comparisons have been asked for, whatever the log covers. */
  audits: number;
  /** Its chunks that are being read or wait to be written. Changes from the log must be matched with them. */
  readonly chunks = new Set<Chunk>();
  /** Likewise, for a read under one snapshot. */
  counts: RowCounts | undefined;
  /** How often changes from the log have been written to it. */
  logWrites = 0;
  #pausesUntil = 0;

  constructor(source: DataSource, stored: StoredTable) {
    this.source = source;
    this.stored = stored;
    this.asked = stored.answered;
    this.audits = stored.audited;
  }

  get state(): TableState {
    return this.stored.state;
  }

  get description(): TableDescription {
    return this.reader!.description;
  }

  /** The token of its read under one snapshot. A read that was broken off keeps it. */
  get pass(): number | undefined {
    return this.counts?.pass ?? stepsOf(this.state).find((step) => step.do === "snapshot")?.pass;
  }

  /** Postgres's count of the writes that the log lacks. It stays as it is stored while the log has all. */
  get unloggedWrites(): string {
    const { coverage, writes } = this.stored;
    return coverage === "all" ? writes : (this.writes?.[coverage] ?? writes);
  }

  nextTask(now: Date): Task | undefined {
    const { coverage, answered, writes, compared_at, audited } = this.stored;
    const isAsked = this.asked > answered;
    const mayRetry = isAsked || performance.now() >= this.#pausesUntil;
    const lacksWrites = coverage !== "all" && (isAsked || (mayRetry && writes !== this.unloggedWrites));
    const isOld = compared_at === null || compared_at < addHours(now, -24);
    return nextTask(this.state, { mayRetry, needsComparison: lacksWrites || isOld || this.audits > audited });
  }

  /** What to store of the changes that a read has made. Unless the table is in doubt, the log should have brought them. */
  noting({ created, updated, deleted }: Counts): Pick<StoredTable, "missed"> {
    const { state, coverage, missed } = this.stored;
    return { missed: missed + (state.name === "comparing" && coverage === "all" ? created + updated + deleted : 0) };
  }

  /** Delays the next comparison or retry, in proportion to the work that began at `started`. */
  pauseAfter(started: number): void {
    const now = performance.now();
    this.#pausesUntil = now + Math.min(Math.max((now - started) * pause.factor, pause.least), pause.most);
  }

  endPause(): void {
    this.#pausesUntil = 0;
  }

  /** Has the chunks that are under way read again. */
  discardChunks(): void {
    for (const chunk of this.chunks) chunk.isDiscarded = true;
  }

  /** Runs work under the queue's lock, and stores what it returns in the same commit, if the lease still holds. */
  async save(
    { sources, capture, stored: log, signal }: CaptureContext,
    work: (queue: LockedQueue) => Promise<Partial<StoredTable>>,
  ): Promise<void> {
    this.stored = await sources.locks.run(this.source, async (queue) => {
      signal.throwIfAborted();
      const changed = await work(queue);
      const stored = { ...this.stored, ...changed };
      // Changes that were skipped must not come again after a restart, when the table may take them.
      await captureLease(capture).renew(queue.trx, { position: sql`greatest(position, ${log.position})` });
      await storeTable(queue.trx, capture.connection, stored, "shape" in changed);
      const hasRecovered = stored.state.name !== "failed" && this.state.name !== stored.state.name;
      if (hasRecovered) await clearFailure(queue.trx, this.source.id);
      return stored;
    });
  }

  /** Flags the table. `answered` is the number of the last request that this failure is news to. */
  async fail(context: CaptureContext, error: unknown, steps: Step[], answered: number): Promise<void> {
    await noteFailure(context.sources, this.source.id, error);
    await this.save(context, async () => ({ state: { name: "failed", ...(steps.length > 0 && { steps }) }, answered }));
  }
}

/** Reads the table's catalog entry, and lets the definition follow it. The table gets the new version. */
export async function describeAnew(
  { sources, connection, signal }: CaptureContext,
  table: CapturedTable,
): Promise<{ description: TableDescription; shape: TableShape }> {
  const followed = await findFollowed(sources.db.sql, table.source.id);
  const read = (): Promise<[CatalogEntry, Following]> =>
    readCatalog(connection, table.source, signal, (session, { relation }) =>
      proposeFollowing(session, relation, table.source, followed),
    );
  const [entry, following] = await read().catch(async (error) => {
    if (blameFor(error) !== "table") throw error;
    const list = (): Promise<SourceTable[]> => inSession(connection, "read", signal, listTables);
    table.source = (await followRename(sources, table.source, list)) ?? table.source;
    // Postgres looks names up outside any snapshot, so a table that is being swapped may seem gone. Then it is there now.
    return read();
  });
  await failpoint("described", table.source);
  // Dropping the stored rows takes long, so it is left to the table's worker. A purge needs a fresh start too.
  const { restart, purges } = following.redefinition;
  if ((restart || purges) && takesChanges(table.state)) throw new Outdated();
  table.source = await storeFollowing(sources, following);
  const description = describeTable(table.source, entry);
  table.writes = entry.inspection.writes;
  return { description, shape: shapeOf(table.source, description) };
}

function shapeOf(source: DataSource, description: TableDescription): TableShape {
  const { relation, parts, coverage, index, readsInChunks, inspection, position } = description;
  const bound = source.transferred.map((column) => [column.name, bind(relation, column).columnID] as const);
  return {
    structure: inspection.structure,
    storage: digest([parts.map(({ storage }) => storage), coverage, index.map(({ number }) => number), readsInChunks]),
    files: digest(parts.map(({ file }) => file)),
    definition: definitionDigest(source),
    position,
    fields: Object.fromEntries(bound.filter(([, number]) => number > 0)),
    columns: description.columns.map(({ cast, collate, base, generation, isSent, ...column }) => column),
    lastNumber: parts[0]!.lastNumber,
    older: [],
  };
}

/** Of what decides how a table's rows are stored. The names of the table and of excluded columns are no part of that. */
export function definitionDigest({ definition: { fields, deltaProcess, source } }: DataSource): string {
  return digest([fields, deltaProcess, { ...source, table: undefined, exclude: undefined, excluded: undefined }]);
}

function digest(value: unknown): string {
  return hash("md5", JSON.stringify(value));
}
