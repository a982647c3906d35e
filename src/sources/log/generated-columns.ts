import { sql } from "kysely";
import type { SourceSession } from "../connections/source-session.ts";
import { outputText } from "../table/row-ids.ts";
import type { TableColumn } from "./describe-table.ts";
import { type Tuple, unchanged } from "./pgoutput.ts";

/**
 * Fills in the generated columns that the log lacks, by having the source evaluate their expressions.
 * Those are immutable, so they give what the table held at that change. Looking the rows up would give later values.
 */
export async function computeGenerated(session: SourceSession, columns: TableColumn[], rows: Tuple[]): Promise<void> {
  const placed = columns.map((column, place) => ({ ...column, place }));
  const generated = placed.filter(({ generation }) => generation);
  const inputs = placed.filter(({ number }) => generated.some(({ generation }) => generation!.inputs.includes(number)));
  const given = rows.map((row) => inputs.map(({ place }) => row[place]));
  if (given.some((values) => values.includes(unchanged)))
    throw new Error("A generated column needs a value that no field holds.");

  const typed = inputs.map(
    ({ name, cast, collate }, at) =>
      sql`(given ->> ${sql.lit(at)})::${sql.raw(`${cast} ${collate}`)} as ${sql.id(name)}`,
  );
  const values = generated.map(({ generation, cast }) => outputText(sql.raw(`(${generation!.expression})::${cast}`)));
  const { rows: results } = await session.query(sql<{ texts: (string | null)[] }>`
    select (select array[${sql.join(values)}] from (select ${sql.join(typed)}) as inputs) as texts
    from json_array_elements(${JSON.stringify(given)}) with ordinality as rows (given, place) order by place`);
  for (const [at, row] of rows.entries()) {
    for (const [index, { place }] of generated.entries()) row[place] = results[at]!.texts[index];
  }
}
