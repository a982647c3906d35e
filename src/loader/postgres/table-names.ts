import { type Kysely, sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import type { Transfer } from "../transfer.ts";
import { createLedger } from "./ledger.ts";
import { moveTables } from "./move-tables.ts";
import { requireShortName, type TableName, TargetTable } from "./target-table.ts";

interface ResolvedName extends TableName {
  /** As the user gave it. */
  shownAs: string;
}

/** Resolves the table that each transfer fills. It makes sure that the table is there if it had another name, and so are the loader's own tables. */
export class TableNames {
  readonly #resolved = new Map<string, ResolvedName>();
  readonly #schemas = new Set<string>();

  unresolved(transfers: Transfer[]): Transfer[] {
    return transfers.filter((transfer) => !this.#resolved.has(keyOf(transfer)));
  }

  of(transfer: Transfer): ResolvedName {
    return this.#resolved.get(keyOf(transfer))!;
  }

  async resolve(db: Kysely<unknown>, transfers: Transfer[]): Promise<void> {
    const { rows } = await sql`select where current_setting('server_version_num')::int >= 150000`.execute(db);
    if (rows.length === 0) throw new OdpError("invalid-request", "The target must be Postgres 15 or later.");
    for (const transfer of transfers) {
      const given = givenName(transfer);
      const schema = given.schema ?? (await findSchema(db, given.name));
      if (!this.#schemas.has(schema) && !(await new TargetTable(db, schema, "odp_load_targets").exists()))
        await createLedger(db, schema);
      this.#schemas.add(schema);
      const shownAs = given.schema === undefined ? given.name : `${schema}.${given.name}`;
      this.#resolved.set(keyOf(transfer), { schema, name: given.name, shownAs });
    }
    await moveTables(
      db,
      transfers.map((transfer) => [transfer, this.of(transfer)]),
    );
  }
}

function keyOf({ datasource, schema, table, mirrors }: Transfer): string {
  return JSON.stringify([datasource, schema, table, mirrors?.formerNames.length]);
}

function givenName({ datasource, table = datasource.toLowerCase(), schema }: Transfer): {
  schema?: string;
  name: string;
} {
  const dot = schema === undefined ? table.indexOf(".") : -1;
  const [name, given] = [table.slice(dot + 1), dot < 0 ? schema : table.slice(0, dot)];
  const remedy = "Choose another --table.";
  return {
    name: requireShortName(name, remedy),
    schema: given === undefined ? undefined : requireShortName(given, remedy),
  };
}

/** Finds the table's schema as SQL would. */
async function findSchema(db: Kysely<unknown>, table: string): Promise<string> {
  const { rows } = await sql<{ schema: string | null }>`
    select coalesce((
      select nspname from pg_class join pg_namespace on relnamespace = pg_namespace.oid
      where pg_class.oid = to_regclass(quote_ident(${table}))), current_schema()) as schema`.execute(db);
  if (rows[0]!.schema !== null) return rows[0]!.schema;
  throw new OdpError("invalid-request", "The search path is empty. Give --table as schema.table.");
}
