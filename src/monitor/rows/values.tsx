import type { VNode } from "preact";
import type { Field, Row } from "../../client/client.ts";
import { entityCounterColumn, isNumeric } from "../../types/field.ts";
import { Faint } from "../parts/marks.tsx";
import { type Column, Table } from "../parts/table.tsx";

/** A table cell shows no more than this anyway, and a value may have a million characters. */
const shownCharacters = 200;

export function Value({ value }: { value: Row[string] | undefined }): VNode {
  if (value === null || value === undefined) return <Faint />;
  return <bdi class="clipped value">{String(value).slice(0, shownCharacters)}</bdi>;
}

/** What the column of a field looks like, whatever its cells hold. */
export function fieldColumn(name: string, fields: Field[]): Omit<Column<never>, "cell"> {
  const field = fields.find((known) => known.name === name);
  return { heading: name, hint: field?.label, numeric: field ? isNumeric(field) : name === entityCounterColumn };
}

/** Rows as a consumer gets them, with the change columns first. */
export function RowTable({ rows, fields }: { rows: Row[]; fields: Field[] }): VNode {
  const isChangeColumn = (name: string): number => Number(name.startsWith("ODQ_"));
  const names = Object.keys(rows[0]!).sort((left, right) => isChangeColumn(right) - isChangeColumn(left));
  const columns = names.map((name) => ({
    ...fieldColumn(name, fields),
    cell: (row: Row) => <Value value={row[name]} />,
  }));
  return (
    <div class="data">
      <Table rows={rows} columns={columns} />
    </div>
  );
}
