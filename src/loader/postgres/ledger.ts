import { type Kysely, type RawBuilder, sql } from "kysely";
import type { LoadedRequest } from "../shipment.ts";
import type { Binding } from "../target.ts";
import { Table } from "./table.ts";

export interface Standing {
  binding?: Binding | undefined;
  last?: LoadedRequest | undefined;
}

/** The loader's own tables lie in the target's schema, so that a backup of it holds rows and position together. */
export function ledgerTable(schema: string, kind: "targets" | "requests" | "errors"): RawBuilder<unknown> {
  return sql.id(schema, `odp_load_${kind}`);
}

/** It runs in a transaction of its own, so that the first load into one table keeps none into another waiting. */
export async function createLedger(db: Kysely<unknown>, schema: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtextextended(${`odp load ${schema}`}, 0))`.execute(db);
  await sql`
    create table if not exists ${ledgerTable(schema, "targets")} (
      target text primary key,
      table_oid oid not null,
      ledger_oid oid not null,
      has_rows boolean not null,
      binding json not null
    );
    create table if not exists ${ledgerTable(schema, "requests")} (
      target text not null,
      sequence bigint generated always as identity,
      request jsonb not null,
      primary key (target, sequence)
    );
    create table if not exists ${ledgerTable(schema, "errors")} (
      target text not null,
      status text not null default 'waiting',
      id bigint generated always as identity unique,
      request bigint not null,
      key text,
      change json not null,
      reason text,
      primary key (target, status, id)
    )`.execute(db);
}

/** Which requests a table holds. */
export class Ledger {
  readonly #db: Kysely<unknown>;
  readonly #table: Table;
  readonly #targets: RawBuilder<unknown>;
  readonly #requests: RawBuilder<unknown>;

  constructor(db: Kysely<unknown>, table: Table) {
    this.#db = db;
    this.#table = table;
    this.#targets = ledgerTable(table.schema, "targets");
    this.#requests = ledgerTable(table.schema, "requests");
  }

  /**
   * A table that was dropped or emptied by hand holds none of its requests, so they are forgotten.
   * A new oid tells that it was made anew, unless the ledger has one too: then both were restored together.
   */
  async standing(): Promise<Standing> {
    const table = this.#table;
    const { rows } = await sql<{
      binding: Binding;
      same: boolean;
      hadRows: boolean;
      last: LoadedRequest | null;
    }>`
      select binding, ${table.oid} is not null and (table_oid = ${table.oid} or ledger_oid <> tableoid) as same,
        has_rows as "hadRows", (
        select request from ${this.#requests} where target = ${table.name} and request->>'mode' <> 'full'
        order by sequence desc limit 1) as last
      from ${this.#targets} where target = ${table.name}`.execute(this.#db);
    if (!rows[0]) return {};
    const { binding, same, hadRows, last } = rows[0];
    if (same && (!hadRows || (await table.hasRows()))) return { binding, last: last ?? undefined };
    await this.forgetRequests();
    return { binding: same ? binding : { ...binding, fields: [] } };
  }

  async entries(): Promise<LoadedRequest[]> {
    const { rows } = await sql<{ request: LoadedRequest }>`
      select request from ${this.#requests} where target = ${this.#table.name} order by sequence desc`.execute(
      this.#db,
    );
    return rows.map(({ request }) => request);
  }

  async add(loaded: LoadedRequest): Promise<void> {
    const values = sql.join([this.#table.name, JSON.stringify(loaded)]);
    await sql`insert into ${this.#requests} (target, request) values (${values})`.execute(this.#db);
  }

  /** Call it after every change to the table's rows. */
  async bind(binding: Binding): Promise<void> {
    const { schema, name, oid, id } = this.#table;
    const ledgerOid = new Table(this.#db, schema, "odp_load_targets").oid;
    await sql`
      insert into ${this.#targets}
      values (${name}, ${oid}, ${ledgerOid}, exists (select from ${id}), ${JSON.stringify(binding)})
      on conflict (target) do update set (table_oid, ledger_oid, has_rows, binding)
        = (excluded.table_oid, excluded.ledger_oid, excluded.has_rows, excluded.binding)`.execute(this.#db);
  }

  /** All of them, or the last few inits and deltas. Their rows leave the error stack too. */
  async forgetRequests(ids?: number[]): Promise<void> {
    const among = (id: RawBuilder<unknown>) =>
      sql`target = ${this.#table.name} and ${ids ? sql`${id} = any(${ids})` : true}`;
    await sql`delete from ${this.#requests} where ${among(sql`(request->'id')::bigint`)}`.execute(this.#db);
    await sql`delete from ${ledgerTable(this.#table.schema, "errors")} where ${among(sql`request`)}`.execute(this.#db);
  }

  async unbind(): Promise<void> {
    await sql`delete from ${this.#targets} where target = ${this.#table.name}`.execute(this.#db);
  }
}
