import { sql } from "kysely";
import type pg from "pg";
import type { Logger } from "../../core/logger.ts";
import { repeat } from "../db/background-work.ts";
import type { Database } from "../db/database.ts";
import { toldPid } from "../postgres/client.ts";

/** The function `odp.write_changes` notifies it. */
const growthChannel = "odp_queue_growth";
const pollMilliseconds = 500;

/** Notices growth from the moment it is made, so none is missed between reading the queues and waiting. */
export interface QueueWatch {
  /**
   * True once a queue has grown beyond its position or a subscription has ended, and false if time runs out first.
   * The positions are by DataSource id.
   */
  beyond(positions: Map<number, number>, milliseconds: number, signal?: AbortSignal): Promise<boolean>;
  close(): void;
}

interface Watched {
  id: number;
  datasource_id: number;
}

interface Watcher {
  subscriptions: Watched[];
  /** The furthest head seen of each queue. */
  heads: Map<number, number>;
  wake?: (() => void) | undefined;
}

function notice({ heads, wake }: Watcher, datasourceId: number, position: number): void {
  if (position <= (heads.get(datasourceId) ?? Infinity)) return;
  heads.set(datasourceId, position);
  wake?.();
}

/** Wakes long polls. NOTIFY makes that quick; one shared poll makes it certain. */
export class QueueSignals {
  readonly #db: Database;
  readonly #log: Logger;
  readonly #watchers = new Set<Watcher>();
  readonly #stopPolling: () => void;
  #listener: pg.Client | undefined;
  #closed = false;

  constructor(db: Database, log: Logger) {
    this.#db = db;
    this.#log = log;
    this.#stopPolling = repeat(pollMilliseconds, log, "polling for queue growth", () => this.#poll());
  }

  watch(subscriptions: Watched[]): QueueWatch {
    const watcher: Watcher = {
      subscriptions,
      heads: new Map(subscriptions.map(({ datasource_id }) => [datasource_id, -1])),
    };
    this.#watchers.add(watcher);
    this.#listen();
    return {
      beyond: (positions, milliseconds, signal) =>
        new Promise((resolve) => {
          const hasGrown = (): boolean => [...positions].some(([id, position]) => watcher.heads.get(id)! > position);
          const finish = (): void => {
            clearTimeout(timer);
            signal?.removeEventListener("abort", finish);
            watcher.wake = undefined;
            resolve(hasGrown());
          };
          const timer = setTimeout(finish, milliseconds);
          signal?.addEventListener("abort", finish);
          watcher.wake = () => (hasGrown() || this.#closed || signal?.aborted) && finish();
          watcher.wake();
        }),
      close: () => this.#watchers.delete(watcher),
    };
  }

  announce(datasourceId: number, position: number): void {
    for (const watcher of this.#watchers) notice(watcher, datasourceId, position);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#stopPolling();
    for (const watcher of this.#watchers) watcher.wake?.();
    await this.#listener?.end();
  }

  /** A failed poll wakes nobody. The waiting calls meet the failure themselves when their time is up. */
  async #poll(): Promise<void> {
    if (this.#watchers.size === 0) return;
    this.#listen();
    const watchers = [...this.#watchers];
    const { rows } = await sql<{ id: number; position: number }>`
        select id, (head->'position')::bigint as position from odp.subscriptions join odp.queues using (datasource_id)
        where id = any(${watchers.flatMap(({ subscriptions }) => subscriptions.map(({ id }) => id))})`.execute(
      this.#db.sql,
    );
    const heads = new Map(rows.map(({ id, position }) => [id, position]));
    for (const watcher of watchers) {
      for (const { id, datasource_id } of watcher.subscriptions)
        notice(watcher, datasource_id, heads.get(id) ?? Infinity);
    }
  }

  /** A pool of one means a single backend, whose only writer is this instance. */
  #listen(): void {
    if (this.#listener || this.#closed || this.#db.options.poolSize === 1) return;
    const client = this.#db.newClient();
    const drop = (error: Error): void => {
      if (this.#listener !== client || this.#closed) return;
      this.#log.warn({ cause: error.message }, "not listening for queue growth; polling instead");
      this.#listener = undefined;
      client.end().catch(() => {});
    };
    this.#listener = client;
    client.on("error", drop);
    client.on("notification", ({ payload = "" }) =>
      this.announce(...(payload.split(" ").map(Number) as [number, number])),
    );
    client
      .connect()
      .then(() => listenUnlessPooled(client))
      .catch(drop);
  }
}

/**
 * A pooler such as PgBouncer would leave LISTEN on a server connection that it lends to others, and log a warning for
 * every notification. It shows itself by a process id that is not the server's.
 */
async function listenUnlessPooled(client: pg.Client): Promise<void> {
  const { rows } = await client.query("select pg_backend_pid() as id");
  if (rows[0].id === toldPid(client)) await client.query(`listen ${growthChannel}`);
}
