import { type Kysely, type RawBuilder, sql } from "kysely";
import type { Row } from "../../client/client.ts";
import { isNullable } from "../../types/field.ts";
import type { Booking, BookingRules, Change } from "./changes.ts";
import type { Table, TableColumn } from "./table.ts";

/** Books changes into a table, many in one statement. */
export class Statements {
  readonly rules: BookingRules;
  readonly #db: Kysely<unknown>;
  readonly #table: Table;
  readonly #columns: TableColumn[];
  readonly #keys: TableColumn[];
  readonly #bytes: TableColumn[];

  constructor(db: Kysely<unknown>, table: Table, columns: TableColumn[], rules: BookingRules) {
    this.rules = rules;
    this.#db = db;
    this.#table = table;
    this.#columns = columns;
    this.#keys = columns.filter(({ field }) => field.key);
    this.#bytes = columns.filter(takesHexPrefix);
  }

  async book(changes: Change[]): Promise<void> {
    if (changes.length === 0) return;
    const bookings = this.rules.fold(changes);
    if (this.#keys.length === 0) return this.#append(bookings);
    // IS NOT DISTINCT FROM can use no index, so keys that hold initial dates get statements of their own.
    const nullable = this.#keys.filter(({ field }) => isNullable(field));
    const groups = new Map<string, Booking[]>();
    for (const booking of bookings) {
      const nulls = nullable.map(({ field }) => booking.row[field.name] === null).join();
      if (!groups.get(nulls)?.push(booking)) groups.set(nulls, [booking]);
    }
    for (const group of groups.values()) await this.#merge(group);
  }

  /** Deletes one equal row for each of these, in one pass over a table that has no key to find them by. */
  async deleteEqualRows(batches: AsyncIterable<Change[]>): Promise<void> {
    const spelled = (value: (column: TableColumn) => RawBuilder<unknown>) => sql`row(${this.#each(value)})::text`;
    await sql`create temporary table odp_taken_back (line text)`.execute(this.#db);
    for await (const changes of batches) {
      const rows = this.#incoming(this.rules.fold(changes));
      await sql`insert into pg_temp.odp_taken_back select ${spelled(incoming)} from ${rows}`.execute(this.#db);
    }
    await sql`
      delete from ${this.#table.id} where (tableoid, ctid) in (
        select part, place from (
          select stored.tableoid as part, stored.ctid as place, copies, row_number() over (partition by taken.line) as nth
          from ${this.#table.id} as stored
          join (select line, count(*) as copies from pg_temp.odp_taken_back group by line) as taken
            on taken.line = ${spelled(({ id }) => sql`stored.${id}`)}) as equal
        where nth <= copies)`.execute(this.#db);
    await sql`drop table pg_temp.odp_taken_back`.execute(this.#db);
  }

  async #append(bookings: Booking[]): Promise<void> {
    await sql`
      insert into ${this.#table.id} (${this.#each(({ id }) => id)})
      select ${this.#each(incoming)} from ${this.#incoming(bookings)}`.execute(this.#db);
  }

  /** ON CONFLICT would check a difference against the table's constraints as if it were the total. */
  async #merge(bookings: Booking[]): Promise<void> {
    const matches = this.#keys.map((key) =>
      bookings[0]!.row[key.field.name] === null
        ? sql`stored.${key.id} is null`
        : sql`stored.${key.id} = ${incoming(key)}`,
    );
    const updates = this.#columns
      .filter(({ field }) => !field.key)
      .map((column) => {
        const base = sql`case when incoming.action = 'add' then coalesce(stored.${column.id}, 0) else 0 end +`;
        return sql`${column.id} = ${this.#isSummed(column) ? base : sql``} ${incoming(column)}`;
      });
    await sql`
      merge into ${this.#table.id} as stored using ${this.#incoming(bookings)} on ${sql.join(matches, sql` and `)}
      when matched and incoming.action = 'delete' then delete
      when matched then ${updates.length > 0 ? sql`update set ${sql.join(updates)}` : sql`do nothing`}
      when not matched and incoming.action <> 'delete' then
        insert (${this.#each(({ id }) => id)}) values (${this.#each(incoming)})`.execute(this.#db);
  }

  /** Values are read by their columns' own types, which reject what a cast would cut. A difference may be wider. */
  #incoming(bookings: Booking[]): RawBuilder<unknown> {
    const records = JSON.stringify(bookings.map(({ action, row }) => this.#record(action, row)));
    const declared = this.#each(
      (column) => sql`${sql.id(column.field.name)} ${sql.raw(this.#isSummed(column) ? "numeric" : column.type)}`,
    );
    return sql`json_to_recordset(${records}::json) as incoming (action text, ${declared})`;
  }

  #record(action: Booking["action"], row: Row): Row {
    const record: Row = { ...row, action };
    for (const { field } of this.#bytes) if (field.name in row) record[field.name] = `\\x${row[field.name]}`;
    return record;
  }

  #isSummed({ field }: TableColumn): boolean {
    return this.rules.summed.includes(field);
  }

  #each(part: (column: TableColumn) => RawBuilder<unknown>): RawBuilder<unknown> {
    return sql.join(this.#columns.map(part));
  }
}

export function takesHexPrefix({ field, type }: TableColumn): boolean {
  return field.type === "RAW" && type === "bytea";
}

function incoming({ field }: TableColumn): RawBuilder<unknown> {
  return sql`incoming.${sql.id(field.name)}`;
}
