import { type Kysely, type RawBuilder, sql } from "kysely";
import type { LoadedRequest } from "../request-rows.ts";
import type { Binding } from "../target.ts";
import { inSavepoint } from "./session.ts";
import { TargetTable } from "./target-table.ts";

export interface TableState {
  binding?: Binding | undefined;
  last?: LoadedRequest | undefined;
  hasErrors?: boolean;
}

const pageSize = 1000;
/**
 * With --follow, several entries may be added a second. Those that are older than a day and beyond this many are
 * deleted.
 */
const rememberedRequests = 1000;
/**
 * Old entries are deleted whenever the sequence number is a multiple of this. The tables of a schema share the
 * sequence, and with a prime, tables that are loaded in rotation all reach a multiple.
 */
const trimInterval = 101;

/** The loader's own tables lie in the target's schema, so that a backup of it holds rows and position together. */
export function ledgerTable(schema: string, kind: "targets" | "requests" | "errors"): RawBuilder<unknown> {
  return sql.id(schema, `odp_load_${kind}`);
}

/**
 * Creates the loader's own tables. Call it outside a load's transaction, so that its lock does not make loads into
 * other tables wait.
 */
export async function createLedger(db: Kysely<unknown>, schema: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtextextended(${`odp load ${schema}`}, 0))`.execute(db);
  // IF NOT EXISTS would ask for the right to create a schema even where there is one.
  const { rows } = await sql`select from pg_namespace where nspname = ${schema}`.execute(db);
  if (rows.length === 0) await sql`create schema ${sql.id(schema)}`.execute(db);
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
  readonly #table: TargetTable;
  readonly #targets: RawBuilder<unknown>;
  readonly #requests: RawBuilder<unknown>;

  constructor(table: TargetTable) {
    this.#db = table.db;
    this.#table = table;
    this.#targets = ledgerTable(table.schema, "targets");
    this.#requests = ledgerTable(table.schema, "requests");
  } /** Like `look`, but if the table was dropped or emptied by hand, its requests are forgotten. */
  async state(sparesLocks = false): Promise<TableState> {
    const { isVoid, ...state } = await this.look(sparesLocks);
    if (isVoid) await this.forgetRequests();
    return state;
  }

  /**
   * Reads the table's binding and position. A new oid shows that the table was made again, unless the ledger's oid is new
   * too: then both were restored together. With `sparesLocks`, the look at the table's rows leaves no lock behind.
   */
  async look(sparesLocks: boolean): Promise<TableState & { isVoid?: true }> {
    const table = this.#table;
    const { rows } = await sql<{
      binding: Binding;
      same: boolean;
      hadRows: boolean;
      hasErrors: boolean;
      last: LoadedRequest | null;
    }>`
      select binding, ${table.oid} is not null and (table_oid = ${table.oid} or ledger_oid <> tableoid) as same,
        has_rows as "hadRows", exists (
        select from ${ledgerTable(table.schema, "errors")} where target = ${table.name} and status = 'waiting') as "hasErrors", (
        select request from ${this.#requests} where target = ${table.name} and request->>'mode' <> 'full'
        order by sequence desc limit 1) as last
      from ${this.#targets} where target = ${table.name}`.execute(this.#db);
    if (!rows[0]) return {};
    const { binding, same, hadRows, hasErrors, last } = rows[0];
    const look = (): Promise<boolean> => table.holds(sql`exists (select from ${table.id})`);
    if (same && (!hadRows || (await (sparesLocks ? inSavepoint(this.#db, look, false) : look()))))
      return { binding, last: last ?? undefined, hasErrors };
    if (same) await table.requireAllRows();
    return { binding: same ? binding : { ...binding, fields: [] }, isVoid: true };
  }

  /** Newest first. */
  async *entries(): AsyncGenerator<LoadedRequest> {
    for (let before: string | undefined = String(Number.MAX_SAFE_INTEGER); before; ) {
      const { rows }: { rows: { sequence: string; request: LoadedRequest }[] } = await sql<never>`
        select sequence, request from ${this.#requests} where target = ${this.#table.name} and sequence < ${before}
        order by sequence desc limit ${pageSize}`.execute(this.#db);
      yield* rows.map(({ request }) => request);
      before = rows[pageSize - 1]?.sequence;
    }
  }

  async add(loaded: LoadedRequest, binding: Binding): Promise<void> {
    const { rows } = await sql<{ sequence: string }>`
      with bound as (${this.#bound(binding)})
      insert into ${this.#requests} (target, request) values (${this.#table.name}, ${JSON.stringify(loaded)})
      returning sequence`.execute(this.#db);
    if (Number(rows[0]!.sequence) % trimInterval === 0) await this.#trim();
  }

  /** Call this or `add` after every change to the table's rows. */
  async bind(binding: Binding): Promise<void> {
    await this.#bound(binding).execute(this.#db);
  }

  #bound(binding: Binding): RawBuilder<unknown> {
    const { schema, name, oid, id } = this.#table;
    const ledgerOid = new TargetTable(this.#db, schema, "odp_load_targets").oid;
    return sql`
      insert into ${this.#targets}
      values (${name}, ${oid}, ${ledgerOid}, exists (select from ${id}), ${JSON.stringify(binding)})
      on conflict (target) do update set (table_oid, ledger_oid, has_rows, binding)
        = (excluded.table_oid, excluded.ledger_oid, excluded.has_rows, excluded.binding)`;
  }

  /** Deletes all of the ledger's entries, or those with these ids. Their rows leave the error stack too. */
  async forgetRequests(ids?: number[]): Promise<void> {
    const among = (id: RawBuilder<unknown>) =>
      sql`target = ${this.#table.name} and ${ids ? sql`${id} = any(${ids})` : true}`;
    await sql`delete from ${this.#requests} where ${among(sql`(request->'id')::bigint`)}`.execute(this.#db);
    await sql`delete from ${ledgerTable(this.#table.schema, "errors")} where ${among(sql`request`)}`.execute(this.#db);
  }

  async unbind(): Promise<void> {
    await sql`delete from ${this.#targets} where target = ${this.#table.name}`.execute(this.#db);
  }

  async #trim(): Promise<void> {
    const own = sql`select sequence from ${this.#requests} where target = ${this.#table.name}`;
    await sql`
      delete from ${this.#requests}
      where target = ${this.#table.name} and sequence in (${own} order by sequence limit ${pageSize})
        and sequence < (${own} and request->>'mode' <> 'full' order by sequence desc offset ${rememberedRequests} limit 1)
        and (request->>'loadedAt')::timestamptz < now() - interval '1 day'`.execute(this.#db);
  }
}
