import { type RawBuilder, sql } from "kysely";
import { isNullable } from "../../core/types/registry.ts";
import type { Booking, BookingRules } from "../booking/booking-rules.ts";
import type { DeliveredChange } from "../booking/delivered-change.ts";
import { asNumber, fromText } from "./column-text.ts";
import { incomingName, incomingRows } from "./incoming-rows.ts";
import type { BoundColumns, TableColumn } from "./table-columns.ts";
import type { FoundColumn, TargetTable } from "./target-table.ts";

type Fragment = RawBuilder<unknown>;

/** Books changes into a table, many in one statement. Its fragments call the table `stored`. */
export class Statements {
  readonly table: TargetTable;
  /** Those that have a field. A generated one gets no value, but may be needed to find a row. */
  readonly columns: TableColumn[];
  readonly written: TableColumn[];
  readonly keys: TableColumn[];
  /** The key and all that is written. */
  readonly compared: TableColumn[];
  /** Those outside the key that are GENERATED ALWAYS AS IDENTITY, and so cannot be updated. */
  readonly identities: TableColumn[];
  /** Those that the user has added and that hold values of their own. */
  readonly ownColumns: FoundColumn[];
  readonly hasRules: boolean;
  /** COPY would pass rules by, and is refused under row-level security. */
  readonly takesCopy: boolean;
  readonly rules: BookingRules;

  constructor(table: TargetTable, { columns, bound, hasRules, isSecured }: BoundColumns, rules: BookingRules) {
    this.table = table;
    this.columns = bound;
    this.written = bound.filter(({ generated }) => !generated);
    this.keys = bound.filter(({ field }) => field.key);
    this.compared = bound.filter(({ field, generated }) => field.key || !generated);
    this.identities = bound.filter(({ identity, field }) => identity && !field.key);
    this.ownColumns = columns.filter(
      ({ name, generated }) => !generated && !bound.some((column) => column.name === name),
    );
    [this.hasRules, this.takesCopy] = [hasRules, !hasRules && !isSecured];
    this.rules = rules;
  }

  /** For a table whose rows are overwritten or summed. */
  async bookByKey(changes: DeliveredChange[]): Promise<void> {
    const bookings = this.rules.fold(changes);
    // Deletes go first, since a new row may take over a unique value from a deleted one.
    for (const group of this.byNullKeys(bookings.filter(({ action }) => action === "delete")))
      await this.#delete(group);
    for (const group of this.byNullKeys(bookings.filter(({ action }) => action !== "delete"))) await this.#merge(group);
  }

  async append(changes: DeliveredChange[]): Promise<void> {
    await this.insertFrom(incomingRows(this.columns, this.rules.fold(changes), "put")).execute(this.table.db);
  }

  /** `more` has further columns with their values. */
  insertFrom(rows: Fragment, more: (readonly [Fragment, Fragment])[] = []): Fragment {
    const [columns, values] = this.#inserted(more);
    return sql`insert into ${this.table.id} ${columns} select ${values} from ${rows}`;
  }

  /** A column's incoming value, in its own type. */
  value(column: TableColumn): Fragment {
    return fromText(column, sql`incoming.${incomingName(column)}`);
  }

  /**
   * Groups the bookings by which of their key fields are null, as initial dates are. Each group gets a statement with
   * IS NULL, since IS NOT DISTINCT FROM can use no index.
   */
  byNullKeys(bookings: Booking[]): Iterable<Booking[]> {
    const nullable = this.keys.filter(({ field }) => isNullable(field));
    if (nullable.length === 0) return bookings.length > 0 ? [bookings] : [];
    const groups = new Map<string, Booking[]>();
    for (const booking of bookings) {
      const nulls = nullable.map(({ index }) => booking.row[index] === null).join();
      if (!groups.get(nulls)?.push(booking)) groups.set(nulls, [booking]);
    }
    return groups.values();
  }

  async #delete(bookings: Booking[]): Promise<void> {
    await sql`
      delete from ${this.table.id} as stored using ${incomingRows(this.keys, bookings, "delete")}
      where ${this.matches(bookings[0]!)}`.execute(this.table.db);
  }

  /** Uses MERGE, since ON CONFLICT would check a difference against the table's constraints as if it were the total. */
  async #merge(bookings: Booking[]): Promise<void> {
    const { id, db } = this.table;
    const updates = this.written
      .filter(({ field, identity }) => !field.key && !identity)
      .map(
        (column) =>
          sql`${column.id} = ${this.rules.summed.includes(column.index) ? total(column) : this.value(column)}`,
      );
    const [incoming, matches] = [incomingRows(this.columns, bookings, "add"), this.matches(bookings[0]!)];
    if (!this.hasRules) {
      const [columns, values] = this.#inserted([]);
      await sql`
        merge into ${id} as stored using ${incoming} on ${matches}
        when matched then ${updates.length > 0 ? sql`update set ${sql.join(updates)}` : sql`do nothing`}
        when not matched then insert ${columns} values (${values})`.execute(db);
      return;
    }
    // MERGE refuses a table with rules. A rule runs the query of an insert once more, when the rows are no longer new.
    const { rows } = await sql<{ place: number }>`
      select place::integer from ${incoming} where not exists (select from ${id} as stored where ${matches})`.execute(
      db,
    );
    if (updates.length > 0)
      await sql`update ${id} as stored set ${sql.join(updates)} from ${incoming} where ${matches}`.execute(db);
    await this.insertFrom(
      incomingRows(
        this.columns,
        rows.map(({ place }) => bookings[place - 1]!),
        "put",
      ),
    ).execute(db);
  }

  matches({ row }: Booking): Fragment {
    const tests = this.keys.map((key) =>
      row[key.index] === null ? sql`stored.${key.id} is null` : sql`stored.${key.id} = ${this.value(key)}`,
    );
    return sql.join(tests, sql` and `);
  }

  #inserted(more: (readonly [Fragment, Fragment])[]): [columns: Fragment, values: Fragment] {
    const pairs = [...this.written.map((column) => [column.id, this.value(column)] as const), ...more];
    return [
      sql`(${sql.join(pairs.map(([id]) => id))}) overriding system value`,
      sql.join(pairs.map(([, value]) => value)),
    ];
  }
}

/** A difference may be wider than the column, so it is read as a number of any size. */
function total(column: TableColumn): Fragment {
  const stored = asNumber(sql`stored.${column.id}`, column.type);
  return sql`case when incoming.flagged then coalesce(${stored}, 0) else 0 end + incoming.${incomingName(column)}::numeric`;
}
