import { type Kysely, type RawBuilder, sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import { rowIdName } from "../../core/model/source-settings.ts";
import type { Field } from "../../core/types/field.ts";
import { BookingRules } from "../booking/booking-rules.ts";
import type { DeliveredChange } from "../booking/delivered-change.ts";
import { correctedValue, fromStacked, type StackedChange, textOf, toStacked } from "../booking/stacked-change.ts";
import type { Links } from "./foreign-key-actions.ts";
import { ledgerTable } from "./ledger.ts";
import { bookNetEffect } from "./net-effect.ts";
import { attempt, bookOrReject, type Stopped } from "./rejections.ts";
import type { Statements } from "./statements.ts";
import type { TargetTable } from "./target-table.ts";

export interface StackEntry extends StackedChange {
  id: number;
  request: number;
  /** Why the table rejected it, or null if it waits behind an earlier change to its key. */
  reason: string | null;
}

export interface ErrorRun {
  loaded: number;
  waiting: number;
}

type NumberedChange = DeliveredChange & { id: number };

/** What an error run needs of a table. */
interface StackedTable {
  errors: ErrorStack;
  boundStatements(): Promise<Statements>;
}

const pageSize = 5000;

/**
 * Runs the error stacks of tables that come parents first. Rows that are rejected for each other's sake, as in a swap
 * of unique values or a circle of foreign keys, are then tried together.
 */
export async function runErrorStacks(tables: StackedTable[], links?: Links): Promise<void> {
  const left: { errors: ErrorStack; statements: Statements; changes: [NumberedChange[]] }[] = [];
  // A parent's delete can only pass after those of its children.
  for (const table of tables.toReversed()) {
    const { errors } = table;
    if ((await errors.count()) === 0) continue;
    const statements = await table.boundStatements();
    const changes = await errors.run(statements, links?.letsActionsRun === false);
    if (changes.length > 0 && ["overwrite", "count"].includes(statements.rules.method))
      left.unshift({ errors, statements, changes: [changes] });
  }
  if (left.length === 0 || (await attempt(left[0]!.statements.table.db, () => bookNetEffect(left, links)))) return;
  for (const { errors, changes } of left) await errors.noteLoaded(changes[0].map(({ id }) => id));
}

/**
 * The changes that a table rejected, and the later ones to the same keys. They are kept as JSON text, which can hold
 * values that no column would take. An entry stays after it is loaded or discarded, since undoing its request must know
 * what reached the table.
 */
export class ErrorStack {
  readonly #db: Kysely<unknown>;
  readonly #errors: RawBuilder<unknown>;
  readonly #target: string;
  readonly #waiting: RawBuilder<unknown>;
  /** False only while the stack is known to be empty, which saves two queries for each table and round. */
  #mayHoldChanges: boolean;

  constructor({ db, schema, name }: TargetTable, mayHoldChanges: boolean) {
    this.#mayHoldChanges = mayHoldChanges;
    this.#db = db;
    this.#errors = ledgerTable(schema, "errors");
    this.#target = name;
    this.#waiting = sql`target = ${name} and status = 'waiting'`;
  }

  async blockedKeys(): Promise<Set<string>> {
    if (!this.#mayHoldChanges) return new Set();
    const { rows } = await sql<{ key: string }>`
      select distinct key from ${this.#errors} where ${this.#waiting} and key is not null`.execute(this.#db);
    // Version 0.1.0 stored the numbers in a key as numbers.
    return new Set(rows.map(({ key }) => JSON.stringify(JSON.parse(key).map(textOf))));
  }

  /** Counts the waiting changes of all requests, or of one. */
  async count(request?: number): Promise<number> {
    if (!this.#mayHoldChanges) return 0;
    const { rows } = await sql<{ count: number }>`
      select count(*)::int from ${this.#errors}
      where ${this.#waiting} and ${request === undefined ? true : sql`request = ${request}`}`.execute(this.#db);
    return rows[0]!.count;
  }

  async push(request: number, stopped: Stopped[], rules: BookingRules): Promise<void> {
    if (stopped.length === 0) return;
    this.#mayHoldChanges = true;
    const keys = stopped.map(({ change }) => rules.keyOf(change) ?? null);
    const changes = stopped.map(({ change }) => JSON.stringify(toStacked(rules.fields, change)));
    const reasons = stopped.map(({ reason }) => reason);
    await sql`
      insert into ${this.#errors} (target, request, key, change, reason)
      select ${this.#target}, ${request}, * from unnest(${keys}::text[], ${changes}::json[], ${reasons}::text[])
    `.execute(this.#db);
  }

  /** Lists the waiting changes, in the order in which they must be loaded. */
  waiting(limit: number, after = 0): Promise<StackEntry[]> {
    return this.#select(sql`${this.#waiting} and id > ${after} order by id limit ${limit}`);
  }

  async correct(id: number, values: Record<string, string>, fields: Field[]): Promise<StackEntry> {
    const entry = await this.#find(id);
    for (const [name, value] of Object.entries(values)) {
      const field = fields.find((known) => known.name === name.toUpperCase());
      if (!field) throw new OdpError("invalid-request", `No field ${name} is loaded into ${this.#target}.`);
      entry.row[field.name] = correctedValue(field, value);
      if (field.key && entry.before) entry.before[field.name] = entry.row[field.name]!;
    }
    const { at, row, before, stamp } = entry;
    const key = new BookingRules(fields, "overwrite").keyOf(fromStacked(fields, entry)) ?? null;
    await this.#update([id], sql`key = ${key}, change = ${JSON.stringify({ at, row, before, stamp })}`);
    return entry;
  }

  /** Takes the values of some fields out of all entries. A reason may quote one, so it goes too. */
  async forget(fields: string[]): Promise<void> {
    const after = (last: number): Promise<StackEntry[]> =>
      this.#select(sql`target = ${this.#target} and id > ${last} order by id limit ${pageSize}`);
    for (let page = await after(0); page.length > 0; page = await after(page.at(-1)!.id)) {
      const changes = page.map(({ at, row, before, stamp }) => {
        for (const image of [row, before]) for (const name of fields) delete image?.[name];
        return JSON.stringify({ at, row, before, stamp });
      });
      await sql`
        update ${this.#errors} set change = kept, key = case when ${!fields.includes(rowIdName)} then key end,
          reason = case when reason is not null then 'it was rejected before a column was excluded' end
        from unnest(${page.map(({ id }) => id)}::bigint[], ${changes}::json[]) as given (entry, kept) where id = entry`.execute(
        this.#db,
      );
    }
  }

  async discard(ids: number[]): Promise<void> {
    for (const id of ids) await this.#find(id);
    await this.#update(ids, sql`status = 'discarded'`);
  }

  async discardWhere(test: (entry: StackEntry) => boolean): Promise<void> {
    for await (const page of this.#pages())
      await this.#update(
        page.filter(test).map(({ id }) => id),
        sql`status = 'discarded'`,
      );
  }

  /**
   * Loads what the table now takes. Each change to a key is booked by itself, after the one before it. It gives the
   * changes to the keys that were rejected for the sake of other rows, or with `takesAll` all that are left.
   */
  async run(statements: Statements, takesAll: boolean): Promise<NumberedChange[]> {
    const { rules } = statements;
    const [blocked, clashing] = [new Set<string>(), new Set<string | undefined>()];
    const left: NumberedChange[] = [];
    for await (const page of this.#pages()) {
      const entries = page.map((entry) => ({
        id: entry.id,
        reason: entry.reason,
        ...fromStacked(rules.fields, entry),
      }));
      const loaded = new Set(page.map(({ id }) => id));
      for (const batch of withoutRepeatedKeys(entries, rules)) {
        for await (const { change, reason, clash } of bookOrReject(statements, batch, blocked)) {
          loaded.delete(change.id);
          if (clash) clashing.add(rules.keyOf(change));
          if (takesAll || clashing.has(rules.keyOf(change))) left.push(change);
          if (reason !== change.reason) await this.#update([change.id], sql`reason = ${reason}`);
        }
      }
      await this.noteLoaded([...loaded]);
    }
    return left;
  }

  noteLoaded(ids: number[]): Promise<void> {
    return this.#update(ids, sql`status = 'loaded'`);
  }

  /**
   * Returns a function that maps each of a request's changes to what reached the table: the change itself, its
   * corrected form, or nothing.
   */
  async asBooked(request: number, fields: Field[]): Promise<(change: DeliveredChange) => DeliveredChange[]> {
    const ofRequest = sql`target = ${this.#target} and request = ${request}`;
    const booked = new Map<number, DeliveredChange[]>();
    for (const { at } of await this.#select(sql`${ofRequest} and status <> 'loaded'`)) booked.set(at, []);
    for (const entry of await this.#select(sql`${ofRequest} and status = 'loaded'`))
      booked.set(entry.at, [fromStacked(fields, entry)]);
    return (change) => booked.get(change.at) ?? [change];
  }

  async *#pages(): AsyncGenerator<StackEntry[]> {
    for (let page = await this.waiting(pageSize); page.length > 0; page = await this.waiting(pageSize, page.at(-1)!.id))
      yield page;
  }

  async #find(id: number): Promise<StackEntry> {
    const [entry] = await this.#select(sql`${this.#waiting} and id = ${id}`);
    if (entry) return entry;
    throw new OdpError(
      "not-found",
      `The error stack of ${this.#target} has no row ${id}. "odp load errors" lists them.`,
    );
  }

  async #select(condition: RawBuilder<unknown>): Promise<StackEntry[]> {
    const { rows } = await sql<{ id: string; request: string; reason: string | null; change: StackedChange }>`
      select id, request, reason, change from ${this.#errors} where ${condition}`.execute(this.#db);
    return rows.map(({ id, request, reason, change }) => ({
      id: Number(id),
      request: Number(request),
      reason,
      ...change,
    }));
  }

  async #update(ids: number[], assignments: RawBuilder<unknown>): Promise<void> {
    await sql`update ${this.#errors} set ${assignments} where id = any(${ids})`.execute(this.#db);
  }
}

function* withoutRepeatedKeys<Item extends DeliveredChange>(changes: Item[], rules: BookingRules): Generator<Item[]> {
  let batch = new Map<string | number, Item>();
  for (const [index, change] of changes.entries()) {
    const key = rules.keyOf(change) ?? index;
    if (batch.has(key)) {
      yield [...batch.values()];
      batch = new Map();
    }
    batch.set(key, change);
  }
  yield [...batch.values()];
}
