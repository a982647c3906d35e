import { sql } from "kysely";
import { definitionChanged } from "../catalog/catalog.ts";
import type { Database, Sql } from "../db/database.ts";
import type { Clock } from "../model/clock.ts";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import type { Pointer } from "../model/pointer.ts";
import { nextTsn, type Tsn } from "../model/tsn.ts";
import type { QueueSignals } from "./queue-signals.ts";

/** A queue as seen by the one transaction that may change it. */
export interface LockedQueue {
  trx: Sql;
  datasourceId: number;
  version: number;
  head: Pointer;
  tail: Pointer;
  now: Date;
  /** The TSN of this transaction. Whoever uses it stores it as the queue's `last_tsn`. */
  tsn: Tsn;
}

/** Every change to a queue, its pointers or its holds runs under its lock. That is what makes queue order commit order. */
export class QueueLocks {
  readonly #db: Database;
  readonly #clock: Clock;
  readonly #signals: QueueSignals;
  readonly #turns = new Map<number, Promise<unknown>>();

  constructor(db: Database, clock: Clock, signals: QueueSignals) {
    this.#db = db;
    this.#clock = clock;
    this.#signals = signals;
  }

  /** Given a DataSource rather than an id, it also makes sure that this version is still the current one. */
  run<Result>(target: DataSource | number, work: (queue: LockedQueue) => Promise<Result>): Promise<Result> {
    return this.#inTurn(target, () => this.#transact(target, work));
  }

  /** For work whose length grows with its input. Only a share of the pool does such work at a time. */
  runLong<Result>(source: DataSource, work: (queue: LockedQueue) => Promise<Result>): Promise<Result> {
    return this.#inTurn(source, () => this.#db.longWrites(() => this.#transact(source, work)));
  }

  /** Callers line up here first, so a busy queue takes one connection from the pool and not all of them. */
  #inTurn<Result>(target: DataSource | number, work: () => Promise<Result>): Promise<Result> {
    const id = idOf(target);
    const result = (this.#turns.get(id) ?? Promise.resolve()).then(work);
    const turn: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#turns.get(id) === turn && this.#turns.delete(id));
    this.#turns.set(id, turn);
    return result;
  }

  async #transact<Result>(target: DataSource | number, work: (queue: LockedQueue) => Promise<Result>): Promise<Result> {
    const id = idOf(target);
    let grownTo: number | undefined;
    const result = await this.#db.sql.transaction().execute(async (trx) => {
      const queue = await this.#lock(trx, id);
      if (typeof target !== "number" && queue.version !== target.version) throw definitionChanged(target);
      const { position } = queue.head;
      const outcome = await work(queue);
      if (queue.head.position > position) grownTo = queue.head.position;
      return outcome;
    });
    if (grownTo !== undefined) this.#signals.announce(id, grownTo);
    return result;
  }

  async #lock(trx: Sql, datasourceId: number): Promise<LockedQueue> {
    const { rows } = await sql<{ head: Pointer; tail: Pointer; last_tsn: Tsn; version: number }>`
      select * from odp.lock_queue(${datasourceId})`.execute(trx);
    const [row] = rows;
    if (!row) throw new OdpError("not-found", "The DataSource was deleted.");
    const now = this.#clock.now();
    return {
      trx,
      datasourceId,
      version: row.version,
      head: row.head,
      tail: row.tail,
      now,
      tsn: nextTsn(row.last_tsn, now),
    };
  }
}

function idOf(target: DataSource | number): number {
  return typeof target === "number" ? target : target.id;
}

/** Where a queue stands, without its lock. Fails if `source` is no longer the current version. */
export async function readQueueEnds(db: Sql, source: DataSource): Promise<{ head: Pointer; tail: Pointer }> {
  const row = await db
    .selectFrom("queues")
    .innerJoin("datasources", "id", "datasource_id")
    .select(["head", "tail"])
    .where("id", "=", source.id)
    .where("version", "=", source.version)
    .executeTakeFirst();
  if (!row) throw definitionChanged(source);
  return row;
}
