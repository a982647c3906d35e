import { sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import { matchesName } from "../../core/model/pattern.ts";
import type { ExcludedColumn, TableSource } from "../../core/model/source-settings.ts";
import type { Field } from "../../core/types/field.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { CatalogTable } from "./find-table.ts";

// Which columns of a table are left out: those that a pattern names, and those that the user's publication does not list.

export interface ListedColumn {
  name: string;
  /** As in `ExcludedColumn`. */
  id: string;
  isPublished: boolean;
}

/** By the oid of their table. It needs no right to read them, and takes no lock. */
export async function listColumns(session: SourceSession, oids: number[]): Promise<Map<number, ListedColumn[]>> {
  const { publication } = session.connection;
  const isListed = sql`(
    select attnum = any(prattrs) from pg_publication_rel join pg_publication on pg_publication.oid = prpubid
    where prrelid = attrelid and pubname = ${publication})`;
  const { rows } = await session.query(sql<{ oid: number; columns: ListedColumn[] }>`
    select attrelid as oid, json_agg(json_build_object(
      'name', attname, 'id', attrelid || '.' || attnum, 'isPublished', ${publication ? sql`${isListed} is not false` : sql`true`}
    ) order by attnum) as columns
    from pg_attribute where attrelid = any(${oids}) and attnum > 0 and not attisdropped group by attrelid`);
  return new Map(rows.map(({ oid, columns }) => [oid, columns]));
}

/** Brings `excluded` up to date with the patterns and the columns. A column that is gone is remembered, since it may come back. */
export function findExcluded({ exclude = [], excluded = [] }: TableSource, columns: ListedColumn[]): ExcludedColumn[] {
  const isNamed = ({ names }: ExcludedColumn): boolean =>
    names.some((name) => exclude.some((pattern) => matchesName(pattern, name)));
  const gone = new Set(excluded);
  const present = columns.flatMap(({ name, id, isPublished }) => {
    const earlier = excluded.filter((was) => was.id === id || (was.names.includes(name) && isNamed(was)));
    for (const was of earlier) gone.delete(was);
    const names = [...new Set([name, ...earlier.flatMap((was) => was.names)])];
    const column = { names, id, field: earlier.find(({ field }) => field)?.field };
    return isNamed(column) || !isPublished ? column : [];
  });
  return [...present, ...[...gone].filter(isNamed)];
}

/** Adds the columns of fields that a pattern names. It needs no look at the source, which may be away. */
export function excludedByFields(spec: TableSource, fields: Field[], ids: Record<string, string>): ExcludedColumn[] {
  const columns = fields
    .filter(({ key }) => !key)
    .map(({ name, column = name.toLowerCase() }) => ({ name: column, id: ids[column] ?? "", isPublished: true }));
  return [...(spec.excluded ?? []), ...findExcluded({ ...spec, excluded: [] }, columns)];
}

export interface Exclusion {
  /** All of the table's. */
  columns: (ListedColumn & { isExcluded: boolean })[];
  excluded: ExcludedColumn[];
}

/** Gives nothing where no column can be left out. It refuses a table whose rows could no longer be told apart. */
export async function readExclusion(
  session: SourceSession,
  spec: TableSource,
  table: CatalogTable,
): Promise<Exclusion | undefined> {
  if (!spec.exclude && !session.connection.publication) return undefined;
  const listed = (await listColumns(session, [table.oid])).get(table.oid) ?? [];
  const excluded = findExcluded(spec, listed);
  const columns = listed.map((column) => ({ ...column, isExcluded: excluded.some(({ id }) => id === column.id) }));
  const title = `${table.schema}.${table.name}`;
  const keyIds = (table.primaryKey ?? []).map((number) => `${table.oid}.${number}`);
  const key = columns.find(({ id, isExcluded }) => isExcluded && keyIds.includes(id));
  if (key) throw excludedKey(title, key);
  if (excluded.length > 0 && columns.every(({ isExcluded }) => isExcluded))
    throw new OdpError("invalid-definition", `All columns of ${title} are excluded. Exclude the table itself.`);
  return { columns, excluded };
}

export function excludedKey(title: string, { name, isPublished }: Omit<ListedColumn, "id">): OdpError {
  const remedy = isPublished ? "Take it out of the exclusions" : "Add it to the publication's column list";
  return new OdpError(
    "invalid-definition",
    `${title}.${name} is part of the primary key, so it cannot be left out. ${remedy}, or exclude the whole table.`,
  );
}

/** Takes out the fields whose columns are excluded, and notes each with its column. `ids` are those of the fields' columns, by name. */
export function withoutExcluded(
  fields: Field[],
  excluded: ExcludedColumn[],
  ids: Record<string, string>,
): { fields: Field[]; excluded: ExcludedColumn[] } {
  const fieldOf = ({ id, names }: ExcludedColumn): Field | undefined =>
    fields.find(
      ({ name, column, key }) =>
        !key && (column === undefined ? names[0]!.toUpperCase() === name : ids[column] === id || names[0] === column),
    );
  const exposed = excluded.map(fieldOf);
  return {
    fields: fields.filter((field) => !exposed.includes(field)),
    excluded: excluded.map((column, place) => ({ ...column, field: exposed[place]?.name ?? column.field })),
  };
}
