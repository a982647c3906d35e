import { sql } from "kysely";
import { OdpError } from "../../../core/model/errors.ts";
import { escapeValue, joinValues, unescapeValue } from "../../../core/types/line.ts";
import type { Sql } from "../../../store/db/database.ts";
import { lookUpLines, lookUpWith } from "../../../store/queue/write/state-table.ts";
import type { SourceSession } from "../../connections/source-session.ts";
import { outputText, rowDigest } from "../../table/row-ids.ts";
import { included } from "../../table/source-column.ts";
import type { TableColumn } from "../catalog/describe-table.ts";
import { filledFrom, type Tuple, unchanged } from "../stream/tuple.ts";
import type { ChangeReader, TableChange } from "./change-reader.ts";
// What a row needs besides the values that the log gives: those that an update left out, generated ones, and its id.

/**
 * Takes the values that updates left out from the row before: the one in an earlier change, or else the stored one.
 * It gives the changes one by one, since each may grow to the size of a row. It throws `BatchTooHeavy` before the first.
 */
export async function withUnchangedValues(
  trx: Sql,
  datasourceId: number,
  { encoder, description }: ChangeReader,
  changes: TableChange[],
): Promise<Iterable<TableChange>> {
  const isLogged = (value: string, place: number): boolean =>
    value !== unchanged || description.columns[place]!.generation !== null;
  const oldKeys = changes.map(({ kind, old, row }) =>
    kind === "update" && !row!.split("\t").every(isLogged) ? encoder.keyOf(old ?? row!) : undefined,
  );
  const keys = [...new Set(oldKeys)].filter((key) => key !== undefined);
  if (keys.length === 0) return changes;
  const stored = await lookUpWith(trx, datasourceId, keys, sql`null`);
  const latest = new Map([...stored.lines].map(([key, line]) => [key, encoder.tupleOf(line)]));

  function* filled(): Generator<TableChange> {
    for (const [at, change] of changes.entries()) {
      const before = latest.get(oldKeys[at]!);
      const row = change.row !== undefined && before !== undefined ? filledFrom(before, change.row) : change.row;
      latest.delete(oldKeys[at]!);
      if (row !== undefined) latest.set(encoder.keyOf(row), row);
      yield { ...change, row };
    }
  }
  return filled();
}

/**
 * Fills in the generated columns that the log lacks, by having the source evaluate their expressions.
 * Those are immutable, so they give what the table held at that change. Looking the rows up would give later values.
 */
export async function withGenerated(
  session: SourceSession,
  columns: TableColumn[],
  changes: TableChange[],
  alsoOldRows: boolean,
): Promise<TableChange[]> {
  const tuples = changes.flatMap(({ old, row }) => (alsoOldRows ? [old, row] : [row]));
  const given = [...new Set(tuples)].filter((tuple) => tuple !== undefined);
  const computed = await evaluate(
    session,
    columns,
    given.map((tuple) => tuple.split("\t")),
  );
  const complete = new Map<Tuple | undefined, Tuple>(given.map((tuple, at) => [tuple, joinValues(computed[at]!)]));
  return changes.map((change) => ({
    ...change,
    old: complete.get(change.old) ?? change.old,
    row: complete.get(change.row),
  }));
}

async function evaluate(session: SourceSession, columns: TableColumn[], rows: string[][]): Promise<string[][]> {
  const placed = columns.map((column, place) => ({ ...column, place }));
  const generated = placed.filter(({ generation }) => generation);
  const inputs = placed.filter(({ number }) => generated.some(({ generation }) => generation!.inputs.includes(number)));
  if (rows.some((row) => inputs.some(({ place }) => row[place] === unchanged))) {
    throw new OdpError("invalid-rows", "A generated column needs a value that no field holds.");
  }
  const given = rows.map((row) => inputs.map(({ place }) => unescapeValue(row[place]!)));
  const typed = inputs.map(
    ({ name, cast, collate }, at) =>
      sql`(given ->> ${sql.lit(at)})::${sql.raw(`${cast} ${collate}`)} as ${sql.id(name)}`,
  );
  const values = generated.map(({ generation, cast }) => outputText(sql.raw(`(${generation!.expression})::${cast}`)));
  const { rows: results } = await session.query(sql<{ texts: (string | null)[] }>`
    select (select array[${sql.join(values)}] from (select ${sql.join(typed)}) as inputs) as texts
    from json_array_elements(${JSON.stringify(given)}) with ordinality as rows (given, place) order by place`);
  for (const [at, row] of rows.entries()) {
    for (const [index, { place }] of generated.entries()) row[place] = escapeValue(results[at]!.texts[index] ?? null);
  }
  return rows;
}

/** Appends its id to each old and new row of a table without a key. All earlier changes must be in the state. */
export async function withRowIds(
  trx: Sql,
  datasourceId: number,
  columns: TableColumn[],
  changes: TableChange[],
): Promise<TableChange[]> {
  const tuples = new Set(changes.flatMap(({ old, row }) => [old, row]).filter((tuple) => tuple !== undefined));
  const digested = included(columns);
  const valuesOf = (tuple: Tuple): string[] => tuple.split("\t").filter((_, place) => !columns[place]!.isExcluded);
  const digests = new Map([...tuples].map((tuple) => [tuple, rowDigest(digested, valuesOf(tuple).map(unescapeValue))]));
  const copies = await storedCopies(trx, datasourceId, [...digests.values()]);
  const numbered = (tuple: Tuple | undefined, step: -1 | 1): Tuple | undefined => {
    if (tuple === undefined) return undefined;
    const digest = digests.get(tuple)!;
    const before = copies.get(digest)!;
    copies.set(digest, Math.max(before + step, 0));
    return `${tuple}\t${digest}-${step > 0 ? before + 1 : before}`;
  };
  return changes.map((change) => ({ ...change, old: numbered(change.old, -1), row: numbered(change.row, 1) }));
}

/** Equal rows are numbered without gaps, so their count is found by doubling and then bisecting. Mostly one look does. */
export async function storedCopies(trx: Sql, datasourceId: number, digests: string[]): Promise<Map<string, number>> {
  const searches = digests.map((digest) => ({ digest, present: 0, absent: Infinity, tried: 0 }));
  for (let open = searches; open.length > 0; open = open.filter(({ present, absent }) => absent - present > 1)) {
    for (const search of open) {
      const { present, absent } = search;
      search.tried = absent === Infinity ? present * 2 || 1 : Math.floor((present + absent) / 2);
    }
    const ids = open.map(({ digest, tried }) => `${digest}-${tried}`);
    const found = await lookUpLines(trx, datasourceId, ids);
    for (const [at, search] of open.entries()) search[found.has(ids[at]!) ? "present" : "absent"] = search.tried;
  }
  return new Map(searches.map(({ digest, present }) => [digest, present]));
}
