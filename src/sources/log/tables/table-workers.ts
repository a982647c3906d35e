import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import { translateDatabaseError } from "../../../store/db/database-errors.ts";
import { takeSlot } from "../../abortable.ts";
import { isLockTimeout, SourceSession } from "../../connections/source-session.ts";
import type { CaptureContext } from "../capture-context.ts";
import type { TableDescription } from "../catalog/describe-table.ts";
import { structureOf } from "../catalog/inspect-tables.ts";
import type { Publications } from "../catalog/publications.ts";
import { blameFor, isRedefinition } from "../error-policy.ts";
import { fillDefaults } from "../read/fill-defaults.ts";
import { readByKey } from "../read/read-by-key.ts";
import { restartRead } from "../read/read-progress.ts";
import { readUnderSnapshot } from "../read/read-under-snapshot.ts";
import {
  currentPosition,
  lockHolders,
  nameTransactions,
  type OpenTransaction,
  tableLocks,
} from "../source-transactions.ts";
import { ChangeReader } from "../write/change-reader.ts";
import { type CapturedTable, describeAnew } from "./captured-table.ts";
import { stepsOf, takesChanges } from "./table-state.ts";
import { noteWaiting } from "./table-store.ts";

const retryMilliseconds = 250;
const pollMilliseconds = 200;

/** The context of the work on one table. Its signal also says that the capture needs this work to stop. */
type WorkerContext = CaptureContext;

/** Does for each table what may take long, so that the log and the other tables wait for none of it. */
export class TableWorkers {
  readonly #context: CaptureContext;
  readonly #publications: Publications;
  readonly #running = new Map<CapturedTable, { stop: AbortController; done: Promise<void> }>();

  constructor(context: CaptureContext, publications: Publications) {
    this.#context = context;
    this.#publications = publications;
  }

  /** Does nothing if the table has a worker, or needs none. */
  start(table: CapturedTable): void {
    const { sources, signal, fail } = this.#context;
    if (this.#running.has(table) || signal.aborted || !table.nextTask(sources.clock.now())) return;
    const stop = new AbortController();
    const abort = (): void => stop.abort(signal.reason);
    signal.addEventListener("abort", abort);
    const done = this.#work({ ...this.#context, signal: stop.signal }, table)
      .catch((error) => stop.signal.aborted || fail(error))
      .then(() => {
        signal.removeEventListener("abort", abort);
        this.#running.delete(table);
      });
    this.#running.set(table, { stop, done });
  }

  /** Afterwards the table's state is as it is stored, and nothing changes it. */
  async stop(table: CapturedTable): Promise<void> {
    const worker = this.#running.get(table);
    worker?.stop.abort();
    await worker?.done;
  }

  async #work(context: WorkerContext, table: CapturedTable): Promise<void> {
    const { sources, signal } = context;
    let started = performance.now();
    for (let task = table.nextTask(sources.clock.now()); task; task = table.nextTask(sources.clock.now())) {
      const { asked, audits: audited } = table;
      try {
        if (task === "prepare") await this.#prepare(context, table);
        else if (task === "read") await runStep(context, table);
        else
          await table.save(context, async ({ trx }) => ({
            ...(await restartRead(trx, table.source, "comparing")),
            audited,
          }));
        if (table.state.name !== "live") continue;
      } catch (error) {
        const blame = blameFor(error);
        // A commit whose outcome is unknown ends the capture, also if this worker was told to stop.
        if (translateDatabaseError(error)) context.fail(error);
        if (blame === "capture" || signal.aborted) throw error;
        if (blame === "table" && (await this.#flag(context, table, error, asked))) table.pauseAfter(started);
        else await this.#awaitBetterMoment(context, table, error);
        started = performance.now();
        continue;
      }
      table.pauseAfter(started);
      started = performance.now();
    }
  }

  /** Afterwards the log has every change that a read will not see. */
  async #prepare(context: WorkerContext, table: CapturedTable): Promise<void> {
    const { connection, stored, chunks, signal } = context;
    // A new table needs its row, to show since when and for what it waits.
    if (!table.stored.shape) await table.save(context, async () => ({}));
    const leave = await takeSlot(chunks, signal);
    const { description, shape } = await describeAnew(context, table).finally(leave);
    table.reader = new ChangeReader(table.source, description, shape);
    const { coverage } = description;
    const membership = await this.#publications.publish(description, signal);
    if (membership !== table.stored.membership) await awaitWriters(context, table);
    // Changes up to here may have had other columns, or be those that could not be stored.
    await stored.reach(await currentPosition(connection, signal), signal);
    await table.save(context, async ({ trx }) => {
      const read = await restartRead(trx, table.source, table.state.name === "failed" ? "failed" : "reading");
      return { shape, coverage, membership, ...read };
    });
  }

  /** Gives false if the table has changed since it was described. Its error then says nothing. */
  async #flag(context: WorkerContext, table: CapturedTable, error: unknown, asked: number): Promise<boolean> {
    if (takesChanges(table.state) && !(await isAsDescribed(context, table.description))) return false;
    try {
      await table.fail(context, error, stepsOf(table.state), Math.max(asked, table.stored.answered));
      return true;
    } catch (other) {
      if (isRedefinition(other)) return false;
      throw other;
    }
  }

  async #awaitBetterMoment(context: WorkerContext, table: CapturedTable, error: unknown): Promise<void> {
    const { sources, connection, wakeup, signal } = context;
    if (isLockTimeout(error) && table.reader) {
      const modes = takesChanges(table.state) ? "^AccessExclusive" : "^(Share|Exclusive|AccessExclusive)";
      const holders = await lockHolders(connection, signal, tableLocks(partsOf(table), modes));
      await noteWaiting(sources.db.sql, table.source, nameTransactions(holders));
    } else wakeup.request();
    await setTimeout(retryMilliseconds, undefined, { signal });
  }
}

/** What a transaction wrote before the table was published is not in our log, and no read sees it until it commits. */
async function awaitWriters({ sources, connection, signal }: WorkerContext, table: CapturedTable): Promise<void> {
  const findWriters = (): Promise<OpenTransaction[]> =>
    lockHolders(connection, signal, tableLocks(partsOf(table), "^RowExclusive"));
  let writers = (await findWriters()).filter(({ xid }) => xid !== null);
  for (let noted: string | null = null; writers.length > 0; ) {
    if (noted !== nameTransactions(writers)) await noteWaiting(sources.db.sql, table.source, nameTransactions(writers));
    noted = nameTransactions(writers);
    await setTimeout(pollMilliseconds, undefined, { signal });
    const awaited = new Set(writers.map(({ xid }) => xid));
    writers = (await findWriters()).filter(({ xid }) => awaited.has(xid));
  }
}

function partsOf({ description }: CapturedTable): number[] {
  return description.parts.map(({ oid }) => oid);
}

async function isAsDescribed({ connection, signal }: WorkerContext, description: TableDescription): Promise<boolean> {
  const query = sql`select ${structureOf(description.table)} as structure`;
  const { structure } = await SourceSession.atOnce<{ structure: string | null }>(connection, signal, query);
  return structure === description.inspection.structure;
}

function runStep(context: WorkerContext, table: CapturedTable): Promise<void> {
  const step = stepsOf(table.state)[0]!;
  if (step.do === "fill") return fillDefaults(context, table, step);
  if (step.do === "snapshot" || (step.do === "scan" && !table.description.readsInChunks))
    return readUnderSnapshot(context, table);
  return readByKey(context, table, step);
}
