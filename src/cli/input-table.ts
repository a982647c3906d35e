import pg from "pg";
import { to as copyTo } from "pg-copy-streams";
import type { DataSource, FileBody } from "../client/types.ts";
import { CommandError, exitCodes } from "./exit-codes.ts";
import { spooled } from "./input-file.ts";

interface TableColumn {
  relation: string;
  name: string;
  isBytes: boolean;
}

const columnsQuery = `
  select attrelid::regclass::text as relation, attname as name, atttypid = 'bytea'::regtype as "isBytes"
  from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum`;

/** The rows of a Postgres table, from those of its columns that are named like fields. Values travel as text, so they stay exact. */
export async function openTable(url: string, table: string | undefined, datasource: DataSource): Promise<FileBody> {
  if (table === undefined || !/^postgres(ql)?:\/\//.test(url)) {
    throw new CommandError("A table is named by a postgres:// address together with --table.", exitCodes.usage);
  }
  const database = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
  // The statement that is running reports a lost connection too.
  database.on("error", () => {});
  await database.connect().catch((error) => {
    throw new CommandError(`The database cannot be reached: ${error.message || error.code}.`, exitCodes.unavailable);
  });
  try {
    await database.query(
      "begin read only; set local timezone = 'UTC'; set local datestyle = 'ISO'; set local extra_float_digits = 3",
    );
    const { rows: columns } = await database.query<TableColumn>(columnsQuery, [table]);
    if (!columns[0]) throw new CommandError(`The database has no table ${table}.`, exitCodes.notFound);
    const rows = `select ${selectList(columns, datasource)} from ${columns[0].relation}`;
    // JSON holds no control character, so with these two COPY never quotes.
    const copy = `copy (select to_json(r) from (${rows}) r) to stdout (format csv, quote e'\\x01', delimiter e'\\x02')`;
    return { body: await spooled(database.query(copyTo(copy))), contentType: "application/x-ndjson" };
  } finally {
    await database.end();
  }
}

function selectList(columns: TableColumn[], { fields }: DataSource): string {
  const selected = fields.flatMap((field) => {
    const column = columns.find(({ name }) => name.toUpperCase() === field.name);
    if (!column && field.key) {
      throw new CommandError(
        `${columns[0]!.relation} has no column for the key field ${field.name}.`,
        exitCodes.invalid,
      );
    }
    if (!column) return [];
    const name = pg.escapeIdentifier(column.name);
    return [`${column.isBytes ? `encode(${name}, 'hex')` : `${name}::text`} as ${pg.escapeIdentifier(field.name)}`];
  });
  if (selected.length > 0) return selected.join(", ");
  throw new CommandError(`No column of ${columns[0]!.relation} is named like a field.`, exitCodes.invalid);
}
