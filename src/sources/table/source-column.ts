import { sql } from "kysely";
import type pg from "pg";
import { isColumnType } from "../../core/types/field.ts";
import { type PostgresColumn, postgresColumn } from "../../core/types/postgres-mapping.ts";
import { firstUserOid } from "../connections/forbidden-reads.ts";
import type { SourceSession } from "../connections/source-session.ts";

export interface SourceColumn extends pg.FieldDef, PostgresColumn {
  /** The name of a field that reads it without naming it in `column`. */
  fieldName: string;
  /** Its name has no Latin letter or digit, so `fieldName` only says where it stands now. */
  isNumbered: boolean;
  /** No field may read it. It is listed only where the log may still send it. */
  isExcluded?: boolean | undefined;
}

export function sourceColumn(described: pg.FieldDef, place: number, moneyDecimals: number): SourceColumn {
  const column = postgresColumn(described.dataTypeID, described.dataTypeModifier, moneyDecimals);
  const fieldName = fieldNameOf(described.name);
  return { ...described, ...column, fieldName: fieldName || `COLUMN_${place + 1}`, isNumbered: fieldName === "" };
}

/** "Order date" feeds ORDER_DATE, and "Größe" feeds GROSSE. */
function fieldNameOf(columnName: string): string {
  const capitals = columnName.toUpperCase().normalize("NFKD").replace(/\p{M}/gu, "");
  if (/^(?:\/\w+\/)?\w+$/.test(capitals)) return capitals;
  return capitals.replace(/\W+/g, "_").replace(/^_|_$/g, "");
}

/** The columns that a field may read. Unless there is exactly one, the field cannot be bound. */
export function columnsFor(
  columns: SourceColumn[],
  field: { name: string; column?: string | undefined },
): SourceColumn[] {
  const name = field.name.toUpperCase();
  return included(columns).filter((column) =>
    field.column === undefined ? column.fieldName === name : column.name === field.column,
  );
}

export function included<Column extends Pick<SourceColumn, "isExcluded">>(columns: Column[]): Column[] {
  return columns.filter(({ isExcluded }) => !isExcluded);
}

/** Enums compare as their text does, which lets the source apply a selection on them. */
export async function markEnums(session: SourceSession, columns: SourceColumn[]): Promise<SourceColumn[]> {
  const oids = columns.map(({ dataTypeID }) => dataTypeID).filter((oid) => oid >= firstUserOid);
  if (oids.length === 0) return columns;
  const { rows } = await session.query(
    sql<{ oid: number }>`select oid from pg_type where oid = any(${oids}) and typtype = 'e'`,
  );
  return columns.map((column) =>
    rows.some(({ oid }) => oid === column.dataTypeID) ? { ...column, family: "enum" } : column,
  );
}

/**
 * The type that each column should have in another database. A domain becomes its base type, also within an array.
 * Enums, composites and ranges of the user's own exist only here, and become text, as do types that take no input.
 */
export async function portableTypes(session: SourceSession, columns: SourceColumn[]): Promise<string[]> {
  const { rows } = await session.query(sql<{ name: string; arrays: number }>`
    with recursive unwrapped (place, type, modifier, arrays, depth) as (
      select place, type, modifier, 0, 0
      from unnest(${columns.map(({ dataTypeID }) => dataTypeID)}::oid[], ${columns.map(({ dataTypeModifier }) => dataTypeModifier)}::int[])
        with ordinality as given (type, modifier, place)
      union all
      select place, coalesce(element.oid, typ.typbasetype), case when element.oid is null then typ.typtypmod else modifier end,
             arrays + (element.oid is not null)::int, depth + 1
      from unwrapped join pg_type as typ on typ.oid = type
      left join pg_type as element on element.oid = typ.typelem and element.typarray = typ.oid
      where typ.typtype = 'd' or element.oid is not null)
    select distinct on (place) arrays,
           case when arrays < 2 and (typtype = 'b' or typtype in ('r', 'm') and oid < ${sql.lit(firstUserOid)})
                 and typname !~ '^(pg_(?!lsn|snapshot)|gtsvector)'
                then format_type(type, modifier) else 'text' end as name
    from unwrapped join pg_type on oid = type order by place, depth desc`);
  return rows.map(({ name, arrays }) => `${isColumnType(name) ? name : "text"}${arrays > 0 ? "[]" : ""}`);
}
