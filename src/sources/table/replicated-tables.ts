// Which tables of a source belong to a replication, also once they have another name.
import { sql } from "kysely";
import type { DataSource } from "../../core/model/datasource.ts";
import { compareDefinitions } from "../../core/model/definition.ts";
import { matchesName } from "../../core/model/pattern.ts";
import type { ReplicationSettings, TableSource } from "../../core/model/source-settings.ts";
import { redefineDataSource } from "../../store/queue/definitions/define-datasource.ts";
import type { Sources } from "../sources.ts";
import type { SourceTable } from "./source-catalog.ts";

type TableName = Pick<SourceTable, "schema" | "name">;

export function fitsTable(pattern: string, { schema, name }: TableName): boolean {
  return matchesName(pattern, pattern.includes(".") ? `${schema}.${name}` : name);
}

export function matchesTable({ tables, exclude }: ReplicationSettings, table: TableName): boolean {
  const fits = (pattern: string): boolean => fitsTable(pattern, table);
  return tables.some(fits) && !exclude.some(fits);
}

/** Of the patterns that have three parts and fit a table by one of its names, the parts for its columns. A name may hold dots. */
export function columnPatterns(exclude: string[], names: TableName[]): string[] | undefined {
  const patterns = exclude.flatMap((pattern) =>
    [...pattern.matchAll(/\./g)]
      .slice(1)
      .filter(({ index }) => names.some((name) => fitsTable(pattern.slice(0, index), name)))
      .map(({ index }) => pattern.slice(index + 1)),
  );
  return patterns.length > 0 ? [...new Set(patterns)].sort() : undefined;
}

/** All that a table has had, the latest first. */
export function namesOfMember(member: TableName & { former_names: { schema: string; table: string }[] }): TableName[] {
  return [member, ...member.former_names.map(({ schema, table }) => ({ schema, name: table }))];
}

export function tableId({ schema, name }: TableName): string {
  return JSON.stringify([schema, name]);
}

export function descriptionOf({ schema, name }: TableName): string {
  return `${schema}.${name}`.replace(/\p{Cc}/gu, " ");
}

/**
 * Lets a replication's DataSource go on with its table under a new name, and gives its new version. It gives nothing
 * unless the old name is gone, and the new one is among the replication's and is not that of another DataSource.
 */
export async function followRename(
  sources: Sources,
  source: DataSource,
  list: () => Promise<SourceTable[]>,
): Promise<DataSource | undefined> {
  const db = sources.db.sql;
  const member = await db
    .selectFrom("replicated_tables as member")
    .innerJoin("replications", "replications.name", "replication")
    .select(["replication", "schema", "member.name", "former_names", "table_oid", "settings"])
    .where("datasource", "=", source.name)
    .executeTakeFirst();
  if (!member) return undefined;
  const tables = await list();
  const table = tables.find(({ oid }) => oid === member.table_oid);
  if (!table || !matchesTable(member.settings, table) || tables.some((other) => tableId(other) === tableId(member)))
    return undefined;
  const place = { replication: member.replication, schema: table.schema, name: table.name };
  if (
    await db
      .selectFrom("replicated_tables")
      .select("name")
      .where((where) => where.and(place))
      .executeTakeFirst()
  )
    return undefined;

  const { description, source: spec } = source.definition;
  const definition = {
    ...source.definition,
    description: description === descriptionOf(member) ? descriptionOf(table) : description,
    source: {
      ...(spec as TableSource),
      table: table.sqlName,
      exclude: columnPatterns(member.settings.exclude, [table, ...namesOfMember(member)]),
    },
  };
  const former = JSON.stringify([{ schema: member.schema, table: member.name }]);
  const change = await redefineDataSource(sources, source, definition, {
    reset: false,
    compare: compareDefinitions,
    async onChange(trx) {
      const values = { ...place, dropped: false, former_names: sql<string>`${former}::jsonb || former_names` };
      await trx.updateTable("replicated_tables").set(values).where("datasource", "=", source.name).execute();
    },
  });
  sources.log.info(
    { datasource: source.name, table: table.sqlName },
    "the DataSource has followed its table to a new name",
  );
  return change.source;
}
