import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Field } from "../../client/client.ts";
import { OdpError } from "../../model/errors.ts";
import { isNullable } from "../../types/field.ts";
import { conflict } from "../transfer.ts";
import { readValue } from "./changes.ts";
import { columnName, columnType, wouldRound } from "./column-types.ts";

export interface TableColumn {
  field: Field;
  id: RawBuilder<unknown>;
  /** From Postgres's catalogue, so it is safe in a statement. */
  type: string;
}

interface FoundColumn {
  name: string;
  type: string;
}

const longestName = 63;

/** Postgres would cut a longer name short, and two might become one. */
export function requireShortName(name: string, remedy: string): string {
  if (name !== "" && Buffer.byteLength(name) <= longestName) return name;
  throw new OdpError(
    "invalid-request",
    `A name in Postgres has 1 to ${longestName} bytes, unlike "${name}". ${remedy}`,
  );
}

/** The table that takes the rows. It may be one that the user made, with constraints and columns of its own. */
export class Table {
  readonly id: RawBuilder<unknown>;
  /** Null while there is no such table. */
  readonly oid: RawBuilder<unknown>;
  readonly schema: string;
  readonly name: string;
  readonly #db: Kysely<unknown>;

  constructor(db: Kysely<unknown>, schema: string, name: string) {
    this.id = sql.id(schema, name);
    this.oid = sql`to_regclass(format('%I.%I', ${schema}::text, ${name}::text))`;
    this.schema = schema;
    this.name = name;
    this.#db = db;
  }

  async exists(): Promise<boolean> {
    return (await sql`select where ${this.oid} is not null`.execute(this.#db)).rows.length > 0;
  }

  async hasRows(): Promise<boolean> {
    return (await this.exists()) && (await sql`select from ${this.id} limit 1`.execute(this.#db)).rows.length > 0;
  }

  /** Unlike TRUNCATE, this lets readers see the old rows until the new ones are committed. */
  async deleteRows(): Promise<void> {
    if (await this.exists()) await sql`delete from ${this.id}`.execute(this.#db);
  }

  /** Creates the table, or follows the fields that were added or changed since `earlier`. */
  async shape(fields: Field[], earlier: Field[]): Promise<void> {
    if (!(await this.exists())) return this.#create(fields);
    const keyOf = (list: Field[]): string => String(list.flatMap(({ name, key }) => (key ? name : [])).sort());
    if (earlier.length > 0 && keyOf(earlier) !== keyOf(fields)) {
      throw conflict(`The DataSource has another key than ${this.name} was made for. Drop the table, and load again.`);
    }
    const found = await this.#found();
    const alterations = fields.flatMap((field) => {
      const column = columnFor(field, found);
      if (!column && field.key) throw conflict(`${this.name} has no column for the key field ${field.name}. Add one.`);
      if (!column) return sql`add ${definitionOf(field)}`;
      const was = earlier.find(({ name }) => name === field.name);
      // A type that the user chose stays.
      return was && column.type === columnType(was) && column.type !== columnType(field) ? retyped(column, field) : [];
    });
    if (alterations.length > 0) await sql`alter table ${this.id} ${sql.join(alterations)}`.execute(this.#db);
  }

  async columns(fields: Field[]): Promise<TableColumn[]> {
    const found = await this.#found();
    return fields.map((field) => {
      const column = columnFor(field, found);
      if (!column) throw conflict(`${this.name} has no column for the field ${field.name}. Add one.`);
      if (wouldRound(field, column.type)) {
        throw conflict(`The column ${column.name} is ${column.type}, which would round. Make it ${columnType(field)}.`);
      }
      return { field, id: sql.id(column.name), type: column.type };
    });
  }

  async #create(fields: Field[]): Promise<void> {
    const keys = fields.filter(({ key }) => key);
    // An initial date is null, which a primary key cannot hold.
    const kind = keys.some(isNullable) ? sql`unique nulls not distinct` : sql`primary key`;
    const key = keys.length > 0 ? [sql`${kind} (${sql.join(keys.map((field) => sql.id(columnName(field))))})`] : [];
    await sql`create table ${this.id} (${sql.join([...fields.map(definitionOf), ...key])})`.execute(this.#db);
  }

  async #found(): Promise<FoundColumn[]> {
    const { rows } = await sql<FoundColumn>`
      select attname as name, format_type(atttypid, atttypmod) as type
      from pg_attribute where attrelid = ${this.oid} and attnum > 0 and not attisdropped`.execute(this.#db);
    return rows;
  }
}

function columnFor({ name }: Field, found: FoundColumn[]): FoundColumn | undefined {
  return found.find((column) => column.name.toUpperCase() === name);
}

function definitionOf(field: Field): RawBuilder<unknown> {
  const name = requireShortName(columnName(field), "Leave the field out with --fields.");
  const required = isNullable(field) ? sql`` : sql`not null`;
  return sql`${sql.id(name)} ${sql.raw(columnType(field))} ${required} default ${initialOf(field)}`;
}

function retyped({ name }: FoundColumn, field: Field): RawBuilder<unknown>[] {
  const [column, type] = [sql.id(name), sql.raw(columnType(field))];
  return [
    sql`alter ${column} drop default`,
    sql`alter ${column} type ${type} using ${column}::text::${type}`,
    sql`alter ${column} set default ${initialOf(field)}`,
    ...(isNullable(field) ? [sql`alter ${column} drop not null`] : []),
  ];
}

function initialOf(field: Field): RawBuilder<unknown> {
  return sql.lit(readValue(field, null));
}
