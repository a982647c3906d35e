import { type RawBuilder, sql } from "kysely";
import { isNullable } from "../../core/types/registry.ts";
import { incomingName } from "./incoming-rows.ts";
import type { Statements } from "./statements.ts";
import type { TableColumn } from "./table-columns.ts";

type Fragment = RawBuilder<unknown>;

export interface NetRows {
  statements: Statements;
  /** All bookings, as a relation with `batch`, `place`, `deleted` and their values. */
  rows: Fragment;
  /** Whether any of them is a delete. */
  hasDeletes: boolean;
  /** A name for their net effect. */
  net: Fragment;
  /** A condition on the `stored` rows that are deleted unless they arrive again. */
  replaced: Fragment | undefined;
}

/** How the net effect of some changes is booked into one table, and what the table will then be like. */
export interface NetSteps {
  /** The query that `net` stands for. */
  query: Fragment;
  deletes: Fragment[];
  writes: Fragment[];
  /** Queries for the values of these columns that stored rows lose. */
  givenUp(columns: string[]): Fragment[];
  /** The same for the rows that are only moved, if there may be any. */
  moved?: ((columns: string[]) => Fragment) | undefined;
  /** A condition: a row that is left alone has these values. */
  keeps(columns: string[], values: Fragment): Fragment;
  /** A condition: a row that is written has these values. */
  gets(columns: string[], values: Fragment): Fragment;
}

/** A row is moved, that is deleted and inserted again, if it changes in one of the columns `moving`. */
export function netSteps(rows: NetRows, moving: TableColumn[]): NetSteps {
  return rows.statements.rules.method === "count" ? countedSteps(rows) : keyedSteps(rows, moving);
}

export function storedValues(columns: string[]): Fragment {
  return sql.join(columns.map((name) => sql.id("stored", name)));
}

function keyedSteps({ statements, rows, net, replaced, hasDeletes }: NetRows, moving: TableColumn[]): NetSteps {
  const { table, keys, written } = statements;
  const keyTexts = sql.join(keys.map((key) => sql`${incomingName(key)} collate "C"`));
  // Unlike IS NOT DISTINCT FROM, a comparison of arrays can be a hash join.
  const matches = sql.join(
    keys.map((key) =>
      isNullable(key.field)
        ? sql`array[stored.${key.id}] = array[${statements.value(key)}]`
        : sql`stored.${key.id} = ${statements.value(key)}`,
    ),
    sql` and `,
  );
  const stored = sql`${table.id} as stored`;
  const arrives = (how: Fragment): Fragment => sql`exists (select from ${net} as incoming where ${how} and ${matches})`;
  const stays = sql`not incoming.deleted and not incoming.moved`;
  const after = (columns: string[]): Fragment => valuesAfter(statements, columns, (name) => sql.id("stored", name));
  const differs = (columns: string[]): Fragment =>
    sql`row(${storedValues(columns)})::text <> row(${after(columns)})::text`;

  const moves = moving.length > 0;
  const isMoved = moves
    ? sql`not incoming.deleted and stored.tableoid is not null and ${differs(moving.map(({ name }) => name))}`
    : sql`false`;
  // A row that is moved takes along its values in the columns that the user has added.
  const own = moves
    ? statements.ownColumns.map(({ name }, index) => ({ id: sql.id(name), kept: sql.id(`own${index}`) }))
    : [];
  const facts = [
    sql`stored.tableoid is not null as found`,
    sql`${isMoved} as moved`,
    ...own.map(({ id, kept }) => sql`case when ${isMoved} then stored.${id} end as ${kept}`),
  ];
  const leaving = [replaced, (hasDeletes || moves) && arrives(sql`(incoming.deleted or incoming.moved)`)];
  const gone = leaving.flatMap((condition) => (condition ? sql`${condition} and not ${arrives(stays)}` : []));
  // The key is set too, since texts that differ can be one key to the table, as under a case-insensitive collation.
  const updates = written
    .filter(({ identity }) => !identity)
    .map((column) => sql`${column.id} = ${statements.value(column)}`);
  const keptValues = own.map(({ id, kept }) => [id, sql`incoming.${kept}`] as const);
  return {
    query: sql`
      select incoming.*, ${sql.join(facts)}
      from (select distinct on (${keyTexts}) * from ${rows} order by ${keyTexts}, batch desc, place desc) as incoming
      left join ${stored} on ${matches}`,
    deletes: gone.map((condition) => sql`delete from ${stored} where ${condition}`),
    writes: [
      ...(updates.length > 0
        ? [sql`update ${stored} set ${sql.join(updates)} from ${net} as incoming where ${stays} and ${matches}`]
        : []),
      ...(moves ? [statements.insertFrom(sql`${net} as incoming where moved`, keptValues)] : []),
      statements.insertFrom(sql`${net} as incoming where not deleted and not found`),
    ],
    givenUp: (columns) => [
      ...gone.map((condition) => sql`select ${storedValues(columns)} from ${stored} where ${condition}`),
      sql`select ${storedValues(columns)} from ${stored} join ${net} as incoming on ${matches} where ${stays} and ${differs(columns)}`,
    ],
    moved: moves
      ? (columns) => sql`select ${storedValues(columns)} from ${stored} where ${arrives(sql`incoming.moved`)}`
      : undefined,
    keeps: (columns, values) => sql`exists (
      select from ${stored} where (${storedValues(columns)}) = (${values}) and not ${replaced ?? sql`false`} and not ${arrives(sql`true`)})`,
    gets: (columns, values) => sql`exists (
      select from ${net} as incoming left join ${stored} on ${matches} where not incoming.deleted and (${after(columns)}) = (${values}))`,
  };
}

function countedSteps({ statements, rows, net, replaced, hasDeletes }: NetRows): NetSteps {
  const { table, columns, written } = statements;
  const names = sql.join(columns.map(incomingName));
  // Rows are compared as text, since some types have no equality.
  const incomingText = sql`row(${sql.join(written.map((column) => typedValue(statements, column)))})::text`;
  const storedText = sql`row(${storedValues(written.map(({ name }) => name))})::text`;
  const equalRows = sql`(stored.tableoid, stored.ctid) in (
    select part, place from (
      select stored.tableoid as part, stored.ctid as place, gone.copies, row_number() over (partition by gone.line) as nth
      from ${table.id} as stored
      join (select ${incomingText} as line, -sum(copies) as copies from ${net} as incoming where copies < 0 group by 1) as gone
        on gone.line = ${storedText}) as equal
    where nth <= copies)`;
  const gone = replaced ?? (hasDeletes ? equalRows : undefined);
  return {
    query: sql`select ${names}, sum(case when deleted then -1 else 1 end) as copies from ${rows} group by ${names}`,
    deletes: gone ? [sql`delete from ${table.id} as stored where ${gone}`] : [],
    writes: [statements.insertFrom(sql`${net} as incoming, generate_series(1, copies)`)],
    givenUp: (names) => (gone ? [sql`select ${storedValues(names)} from ${table.id} as stored where ${gone}`] : []),
    keeps: (names, values) =>
      sql`exists (select from ${table.id} as stored where (${storedValues(names)}) = (${values}) and not ${gone ?? sql`false`})`,
    gets: (names, values) =>
      sql`exists (select from ${net} as incoming where copies > 0 and (${valuesAfter(statements, names, () => sql`null`)}) = (${values}))`,
  };
}

/** The incoming values of some columns. `otherwise` gives that of a column that no field fills. */
function valuesAfter(statements: Statements, names: string[], otherwise: (name: string) => Fragment): Fragment {
  return sql.join(
    names.map((name) => {
      const column = statements.columns.find((column) => column.name === name);
      return column ? typedValue(statements, column) : otherwise(name);
    }),
  );
}

function typedValue(statements: Statements, column: TableColumn): Fragment {
  return sql`${statements.value(column)}::${sql.raw(column.type)}`;
}
