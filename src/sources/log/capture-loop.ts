import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import { SourceSession } from "../connections/source-session.ts";
import { clearFailure } from "../failures.ts";
import { publicationOf } from "../table/given-publication.ts";
import type { CaptureContext } from "./capture-context.ts";
import { type CaptureRow, captureLease, logSourcesOf } from "./capture-store.ts";
import { refuseAsStandby } from "./catalog/prerequisites.ts";
import type { Publications } from "./catalog/publications.ts";
import { blameFor } from "./error-policy.ts";
import {
  currentSnapshot,
  currentVisibility,
  endOfLog,
  type Lsn,
  parseLsn,
  parseVisibility,
  type Visibility,
} from "./source-transactions.ts";
import type { LogStream } from "./stream/log-stream.ts";
import type { SourceTransaction } from "./stream/transaction-buffer.ts";
import { CapturedTables } from "./tables/captured-tables.ts";
import { readWishes } from "./tables/table-store.ts";
import { LogWriter, UnusableChange } from "./write/log-writer.ts";

const lookMilliseconds = 2000;
/** A commit costs much the same for one transaction as for fifty, so a busy source is given time to send more. */
const commitSpacing = 50;
const pollMilliseconds = 5;

/** Stores the log as it comes. Every two seconds, and when a request waits, it looks at the definitions and the catalog. */
export class CaptureLoop {
  /** The commit time of the oldest transaction that is being written. */
  writingSince: number | undefined;
  /** A transaction whose commit is in the log, but which the source does not show yet. */
  awaitedXid: number | undefined;
  readonly #context: CaptureContext;
  readonly #stream: LogStream;
  readonly #publications: Publications;
  readonly #tables: CapturedTables;
  readonly #writer: LogWriter;
  #nextLook = 0;
  #nextCommit = 0;
  /** The tables are described as they were after the transactions that this shows. */
  #described: Visibility = () => false;
  #answering: Promise<void> | undefined;

  constructor(context: CaptureContext, stream: LogStream, publications: Publications) {
    this.#context = context;
    this.#stream = stream;
    this.#publications = publications;
    this.#tables = new CapturedTables(context, publications);
    this.#writer = new LogWriter(context, stream);
  }

  /** Ends when the connection has no log source left, or the stream must start again. */
  async run(): Promise<void> {
    const { wakeup, signal } = this.#context;
    try {
      while (this.#writer.canGoOn) {
        signal.throwIfAborted();
        try {
          const isDue = wakeup.takeRequest() || performance.now() >= this.#nextLook;
          if (isDue && !(await this.#look())) return;
          await this.#commitOrWait();
        } catch (error) {
          await this.#recover(error);
        }
      }
    } finally {
      await this.#tables.stop();
    }
  }

  async #commitOrWait(): Promise<void> {
    const { wakeup, signal } = this.#context;
    const now = performance.now();
    if (!this.#stream.isReady()) return wakeup.isRequested ? undefined : wakeup.sleep(this.#nextLook - now, signal);
    if (now < this.#nextCommit && !this.#stream.isFull && !this.#answering) return setTimeout(pollMilliseconds);
    const transactions = this.#stream.take();
    try {
      this.#stream.putBack(transactions.splice(await this.#countVisible(transactions)));
      if (transactions.length === 0) return await setTimeout(commitSpacing);
      this.writingSince = transactions.find(({ bytes }) => bytes > 0)?.committedAt;
      if (this.writingSince !== undefined) this.#nextCommit = now + commitSpacing;
      const needsLook = ({ mayAlter, end, xid }: SourceTransaction): boolean =>
        (mayAlter || end === undefined) && !this.#described(xid);
      if (transactions.some(needsLook)) await this.#look();
      await this.#writer.commit(transactions, this.#tables.all);
    } catch (error) {
      this.#stream.putBack(transactions);
      throw error;
    } finally {
      this.writingSince = undefined;
    }
  }

  /**
   * A commit is in the log a moment before other sessions see it, or much longer if it waits for a standby. Storing only
   * what is visible means that every later read of a table shows it, also after a restart, and so cannot undo it.
   */
  async #countVisible(transactions: SourceTransaction[]): Promise<number> {
    const { connection, signal } = this.#context;
    const firstHidden = (shows: Visibility): number => transactions.findIndex(({ xid }) => xid !== 0 && !shows(xid));
    const hidden = firstHidden(this.#described) < 0 ? -1 : firstHidden(await currentVisibility(connection, signal));
    this.awaitedXid = hidden === 0 ? transactions[0]!.xid : undefined;
    return hidden < 0 ? transactions.length : hidden;
  }

  async #recover(error: unknown): Promise<void> {
    this.#context.signal.throwIfAborted();
    this.#nextLook = 0;
    if (error instanceof UnusableChange)
      await this.#tables.startAfresh(error.table).catch((other) => this.#recover(other));
    else if (blameFor(error) === "again") await setTimeout(pollMilliseconds);
    else throw error;
  }

  /** Tells whether there is anything left to capture through this stream. */
  async #look(): Promise<boolean> {
    const { sources, connection, capture, signal } = this.#context;
    const db = sources.db.sql;
    const row = await captureLease(capture).renew(db);
    const current = await logSourcesOf(sources.catalog, capture.connection);
    if (current.length === 0 || (await publicationOf(db, connection.name)) !== connection.publication) return false;
    const isAsked = (row.asked > row.answered || row.error !== null) && !this.#answering;
    const server = await SourceSession.atOnce<{ snapshot: string; standbys: string; lsn: string | null }>(
      connection,
      signal,
      sql`select ${currentSnapshot} as snapshot, current_setting('synchronous_standby_names') as standbys,
                 ${isAsked ? endOfLog : sql`null`} as lsn`,
    );
    refuseAsStandby(connection, server.standbys, capture.slot);
    const wishes = await readWishes(db);
    const before = this.#tables.all;
    await this.#tables.update(current, wishes);
    this.#described = parseVisibility(server.snapshot);
    this.#nextLook = performance.now() + lookMilliseconds;

    const tidied = this.#publications.keepOnly(() => this.#tables.all);
    const hasLost = before.length > this.#tables.all.length;
    if (isAsked) this.#answering = this.#answer(row, parseLsn(server.lsn!), hasLost ? tidied : undefined);
    return true;
  }

  /** Tells the requests that wait once the log is stored up to `position`. The loop goes on meanwhile. */
  async #answer({ asked, error }: CaptureRow, position: Lsn, tidied: Promise<void> | undefined): Promise<void> {
    const { sources, capture, stored, wakeup, signal, fail } = this.#context;
    const db = sources.db.sql;
    try {
      await Promise.all([stored.reach(position, signal), tidied]);
      const healthy = error ? this.#tables.all.filter(({ state }) => state.name !== "failed") : [];
      for (const { source } of healthy) await clearFailure(db, source.id);
      const row = await captureLease(capture).renew(db, { answered: asked, error: null });
      if (row.asked > asked) wakeup.request();
    } catch (cause) {
      fail(cause);
    } finally {
      this.#answering = undefined;
    }
  }
}
