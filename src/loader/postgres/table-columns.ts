import { type RawBuilder, sql } from "kysely";
import type { Field } from "../../core/types/field.ts";
import { postgresType, typeOf } from "../../core/types/registry.ts";
import type { Binding } from "../target.ts";
import { conflict } from "../transfer.ts";
import type { FoundColumn, TableFacts, TargetTable } from "./target-table.ts";

/** A column with the field that fills it. */
export interface TableColumn extends FoundColumn {
  field: Field;
  /** The index of the field's value in a row. */
  index: number;
  id: RawBuilder<unknown>;
}

const systemColumns = new Set(["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"]);

/**
 * The name of a field's column: the source column's name, or else the field's in lower case, which needs no quotes in
 * SQL. If a system column has that name, the field's own is used.
 */
export function columnName({ name, column = name.toLowerCase() }: Field): string {
  return systemColumns.has(column) ? name : column;
}

/** The fields that get a column. The ids of a keyless source table's rows get none. */
export function storedFields(fields: Field[], rowIds: boolean | undefined): Field[] {
  return rowIds ? fields.filter(({ key }) => !key) : fields;
}

/**
 * Finds each field's column, and returns them by field name. A column may also be named after its field, in any letter
 * case.
 */
export function matchColumns<Found extends { name: string }>(fields: Field[], found: Found[]): Map<string, Found> {
  const byName = new Map(found.map((column) => [column.name, column]));
  const exact = new Set(fields.map(columnName));
  const others = new Map(
    found.flatMap((column) => (exact.has(column.name) ? [] : [[column.name.toUpperCase(), column]])),
  );
  return new Map(
    fields.flatMap((field) => {
      const column = byName.get(columnName(field)) ?? others.get(field.name);
      return column ? [[field.name, column]] : [];
    }),
  );
}

/** A table's facts, with the columns that some fields have in it. */
export interface BoundColumns extends TableFacts {
  bound: TableColumn[];
}

export async function bindColumns(table: TargetTable, fields: Field[], binding: Binding): Promise<BoundColumns> {
  const facts = await table.describe();
  if (facts.isSecured) await table.requireAllRows();
  const columns = matchColumns(binding.fields, facts.columns);
  const bound = storedFields(fields, binding.rowIds).map((field) => {
    const column = columns.get(field.name);
    if (!column) throw conflict(`${table.name} has no column for the field ${field.name}. Add one.`);
    if (wouldRound(field, column)) {
      const remedy = column.type === postgresType(field) ? "numeric" : postgresType(field);
      throw conflict(`The column ${column.name} is ${column.type}, which would round. Make it ${remedy}.`);
    }
    return { ...column, field, index: fields.indexOf(field), id: sql.id(column.name) };
  });
  return { ...facts, bound };
}

function wouldRound(field: Field, { type, moneyDecimals }: FoundColumn): boolean {
  const { rounds } = typeOf(field).postgres;
  if (type === "money") return rounds(field, `numeric(19,${moneyDecimals})`);
  return type !== postgresType(field) && rounds(field, type);
}
