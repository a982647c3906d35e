import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { psql, query } from "./bench.ts";

/** Postgres's own logical replication of all tables, into a database that has them already. */
export class PostgresReplication {
  readonly #source: string;
  readonly #target: string;

  constructor(source: string, target: string) {
    this.#source = source;
    this.#target = target;
  }

  /** Returns once every table is copied. */
  async start(): Promise<void> {
    await psql(this.#source, "create publication peer for tables in schema public");
    // Within one cluster, a subscription that made its own slot would wait for itself.
    await psql(this.#source, "select pg_create_logical_replication_slot('peer', 'pgoutput')");
    const connection = pg.escapeLiteral(this.#source);
    await psql(
      this.#target,
      `create subscription peer connection ${connection} publication peer with (create_slot = false)`,
    );
    await until(this.#target, "not exists (select from pg_subscription_rel where srsubstate in ('i', 'd'))");
  }

  async paused(work: () => Promise<unknown>): Promise<void> {
    await psql(this.#target, "alter subscription peer disable");
    await until(this.#source, "not exists (select from pg_replication_slots where slot_name = 'peer' and active)");
    await work();
    await query(this.#target, "alter subscription peer enable");
  }

  async stop(): Promise<void> {
    await psql(this.#target, "drop subscription peer");
    await psql(this.#source, "drop publication peer");
  }
}

export async function until(url: string, condition: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  while ((await client.query(`select where ${condition}`)).rowCount === 0) await sleep(20);
  await client.end();
}
