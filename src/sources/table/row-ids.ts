import { hash } from "node:crypto";
import { sql } from "kysely";
import type pg from "pg";
import type { FieldInput } from "../../core/model/definition.ts";
import { rowIdName } from "../../core/model/source-settings.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { Fragment } from "./column-sql.ts";

/**
 * The key of a table that has none: a digest of the row's values, a hyphen, and the row's number among those equal to it.
 * So an update is a delete and a create, and of equal rows the last one is deleted first.
 * Reading a table computes it in SQL, and reading the log in `rowDigest`. The two must agree.
 */
export const rowIdField = { name: rowIdName, type: "CHAR", length: 48, key: true, selectable: false } as const;

const digestLength = 32;

/** A value as its type's output function prints it, which a cast to text does not always do. */
export function outputText(value: Fragment): Fragment {
  return sql`case when num_nulls(${value}) = 0 then format('%s', ${value}) collate "C" end`;
}

/** The columns' numbers go into the digest, so a replaced column gives new ids. */
export function digestSql(columns: { name: string; number: number }[]): Fragment {
  const texts = [
    sql.lit(columns.map(({ number }) => number).join()),
    ...columns.map(({ name }) => outputText(sql.id(name))),
  ];
  return sql`left(encode(sha256(convert_to(array_to_json(array[${sql.join(texts)}])::text, 'UTF8')), 'hex'), ${sql.lit(digestLength)})`;
}

export function splitRowId(id: string): { digest: string; copy: number } {
  return { digest: id.slice(0, digestLength), copy: Number(id.slice(digestLength + 1)) };
}

/** The rows of a table with a further column for their ids. */
export async function withRowIds(session: SourceSession, table: Fragment): Promise<Fragment> {
  const { fields } = await session.query(sql`select * from ${table} as source limit 0`);
  const columns = fields.map(({ name, columnID }) => ({ name, number: columnID }));
  const id = sql.id(rowIdField.name);
  const own = sql.join(
    columns.map(({ name }) => sql`${sql.id(name)},`),
    sql` `,
  );
  return sql`(
    select ${own} ${id} || '-' || row_number() over (partition by ${id}) as ${id}
    from (select ${own} ${digestSql(columns)} collate "C" as ${id} from ${table} as source) as digested)`;
}

/** If the last of the proposed fields is for row ids, it becomes the only key. No field is summed, so a delete under ABR has the row as it was. */
export function keyedByRowIds(fields: FieldInput[], columns: pg.FieldDef[]): FieldInput[] {
  const last = columns.at(-1);
  if (last?.name !== rowIdField.name || last.tableID !== 0) return fields;
  const others = fields.filter(({ name, column = name }) => column !== rowIdField.name);
  return [...others.map((field) => ({ keyFigure: false, ...field, key: false })), rowIdField];
}

export function rowDigest(columns: { number: number }[], texts: readonly unknown[]): string {
  const numbers = columns.map(({ number }) => number).join();
  return hash("sha256", JSON.stringify([numbers, ...texts])).slice(0, digestLength);
}
