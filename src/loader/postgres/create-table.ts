import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Field } from "../../core/types/field.ts";
import { isNullable, postgresType } from "../../core/types/registry.ts";
import { deliveredText } from "../booking/stacked-change.ts";
import { commentOn } from "./dependents.ts";
import { columnName } from "./table-columns.ts";
import { requireShortName, type TargetTable } from "./target-table.ts";

export type ColumnTypes = (field: Field) => string;

/**
 * Chooses the fields' column types. A type that the target lacks, such as an extension's, becomes text. Looking each
 * one up also proves that it is a type's name, and so is safe in a statement.
 */
export async function columnTypes(db: Kysely<unknown>, fields: Field[]): Promise<ColumnTypes> {
  const { rows } = await sql<{ type: string }>`
    select type from unnest(${fields.map(postgresType)}::text[]) as type where to_regtype(type) is null`.execute(db);
  return (field) => (rows.some(({ type }) => type === postgresType(field)) ? "text" : postgresType(field));
}

/** Creates the table without its key. */
export async function createTable(table: TargetTable, fields: Field[], types?: ColumnTypes): Promise<void> {
  const typeFor = types ?? (await columnTypes(table.db, fields));
  const columns = fields.map((field) => columnDefinition(field, typeFor(field), hasDefault(field)));
  await sql`create table ${table.id} (${sql.join(columns)})`.execute(table.db);
}

export function columnDefinition(field: Field, type: string, withDefault: boolean): RawBuilder<unknown> {
  const name = requireShortName(columnName(field), "Leave the field out with --fields.");
  const initial = withDefault ? sql`default ${initialValue(field)}` : sql``;
  return sql`${sql.id(name)} ${sql.raw(type)} ${isNullable(field) ? sql`` : sql`not null`} ${initial}`;
}

/** Whether the field's column gets a default. A field that mirrors a source table's column gets none. */
export function hasDefault({ columnType, column }: Field): boolean {
  return columnType === undefined && column === undefined;
}

export function initialValue(field: Field): RawBuilder<unknown> {
  return sql.lit(deliveredText(field, null));
}

/** A table that has a primary key of its own gets a unique constraint. */
export async function addKey(table: TargetTable, fields: Field[], order: string[] = [], name?: string): Promise<void> {
  const place = (field: Field): number => order.indexOf(columnName(field));
  const keys = fields.filter(({ key }) => key).sort((left, right) => place(left) - place(right));
  const columns = sql.join(keys.map((field) => sql.id(columnName(field))));
  if (keys.length === 0) return table.alter([sql`replica identity full`]);
  const add = name === undefined ? sql`add` : sql`add constraint ${sql.id(name)}`;
  if (await table.holds(sql`exists (select from pg_index where indrelid = ${table.oid} and indisprimary)`))
    return table.alter([sql`${add} unique nulls not distinct (${columns})`]);
  if (!keys.some(isNullable)) return table.alter([sql`${add} primary key (${columns})`]);
  // An initial date is null, which neither a primary key nor a replica identity's index can hold.
  return table.alter([sql`${add} unique nulls not distinct (${columns})`, sql`replica identity full`]);
}

/** Postgres refuses updates and deletes in a published table that has no replica identity. */
export async function ensureReplicaIdentity(table: TargetTable): Promise<void> {
  const lacksOne = sql`exists (
    select from pg_class where oid = ${table.oid} and relreplident = 'd' and relkind = 'r'
      and exists (select from pg_publication) and pg_has_role(relowner, 'usage')
      and not exists (select from pg_index where indrelid = pg_class.oid and indisprimary))`;
  if (await table.holds(lacksOne)) await table.alter([sql`replica identity full`]);
}

/** The constraint that holds a table's key. */
export interface KeyConstraint {
  oid: number;
  name: string;
  columns: string[];
  /** The statement that restores its comment. */
  comment: string | null;
}

export async function findKey(table: TargetTable, columns: string[]): Promise<KeyConstraint | undefined> {
  const { rows } = await sql<KeyConstraint>`
    select oid, conname as name, ${commentOn(sql`pg_constraint.tableoid`, sql`pg_constraint.oid`)} as comment
    from pg_constraint, lateral (select array(select attname::text from pg_attribute where attrelid = conrelid and attnum = any(conkey)) as names) as key
    where conrelid = ${table.oid} and contype in ('p', 'u') and names @> ${columns} and names <@ ${columns} order by contype`.execute(
    table.db,
  );
  return rows[0];
}
