import { type RawBuilder, sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import type { ForeignKey } from "./foreign-keys.ts";
import { type NetRows, type NetSteps, storedValues } from "./net-steps.ts";
import { concerning } from "./target-errors.ts";
import { isSameTable, type TableName } from "./target-table.ts";

type Fragment = RawBuilder<unknown>;

/** What is known of the foreign keys around the tables. */
export interface Links {
  foreignKeys: ForeignKey[];
  /** Whether a table is to be as its source has it, so that no action of a foreign key may change it. */
  isLoaded(table: TableName): boolean;
  /** Lets an action go ahead where the parent row is gone for good. Otherwise that is an error. */
  letsActionsRun: boolean;
}

export type NetTable = NetRows & NetSteps;

/**
 * The foreign keys whose action would hit rows that are right already. An action takes each row that refers to a value
 * which a parent has lost, even if another parent has that value by now.
 */
export async function misfiring(
  tables: NetTable[],
  nets: Fragment,
  { foreignKeys, isLoaded, letsActionsRun }: Links,
): Promise<ForeignKey[]> {
  const checks = foreignKeys.flatMap((key) => {
    const [parent, child] = [tableNamed(tables, key.parent), tableNamed(tables, key.child)];
    if (!parent || !key.acts) return [];
    const lost = isLoaded(key.child) ? parent.givenUp(key.parentColumns) : (parent.moved?.(key.parentColumns) ?? []);
    const queries = [lost].flat();
    if (queries.length === 0) return [];
    const names = key.parentColumns.map((_, index) => `value${index}`);
    const values = sql.join(names.map((name) => sql.id("lost", name)));
    const childTable = sql.id(key.child.schema, key.child.name);
    const references = child
      ? [child.keeps(key.childColumns, values), child.gets(key.childColumns, values)]
      : [sql`exists (select from ${childTable} as stored where (${storedValues(key.childColumns)}) = (${values}))`];
    const hits = references.map((refers) => sql`select * from lost where ${refers}`);
    const isTakenOver = parent.gets(key.parentColumns, values);
    const query = sql`(
      with lost (${sql.join(names.map((name) => sql.id(name)))}) as materialized (${sql.join(queries, sql` union all `)}),
      hit as materialized (${sql.join(hits, sql` union all `)})
      select json_build_object(
        'takenOver', (select count(*) > 0 from hit as lost where ${isTakenOver}),
        'gone', (select min(row(${values})::text) from hit as lost where not ${isTakenOver})))`;
    return { key, query };
  });
  if (checks.length === 0) return [];
  const { rows } = await sql<{ found: { takenOver: boolean; gone: string | null }[] }>`
    with ${nets} select array[${sql.join(checks.map(({ query }) => query))}] as found`.execute(
    tables[0]!.statements.table.db,
  );
  return checks.flatMap(({ key }, index) => {
    const { takenOver, gone } = rows[0]!.found[index]!;
    if (gone === null || letsActionsRun) return takenOver ? key : [];
    const value = `(${key.parentColumns.join(", ")}) = ${gone}`;
    const detail =
      `The foreign key ${key.name} does not hold in the source: ` +
      `rows of ${key.child.name} still refer to ${value}, which ${key.parent.name} no longer has.`;
    throw concerning(new OdpError("invalid-rows", detail), key.parent);
  });
}

export function tableNamed(tables: NetTable[], name: TableName): NetTable | undefined {
  return tables.find(({ statements }) => isSameTable(statements.table, name));
}
