import { type Kysely, sql } from "kysely";
import type pg from "pg";
import type { Field } from "../../client/client.ts";
import { OdpError } from "../../model/errors.ts";
import type { LoadedRequest, Shipment } from "../shipment.ts";
import type { Binding, LoadOptions, LockedTarget } from "../target.ts";
import { BookingRules, type Change, changesOf } from "./changes.ts";
import { copySnapshot } from "./copy-snapshot.ts";
import { type ErrorRun, ErrorStack } from "./error-stack.ts";
import { Ledger, type Standing } from "./ledger.ts";
import { attempt, type Stopped, sift } from "./rejections.ts";
import { Statements } from "./statements.ts";
import type { Table } from "./table.ts";

/** A table with its ledger and error stack, inside the one transaction that changes all three. */
export class LockedTable implements LockedTarget {
  readonly binding: Binding | undefined;
  readonly last: LoadedRequest | undefined;
  readonly upserts = true;
  readonly errors: ErrorStack;
  readonly #db: Kysely<unknown>;
  readonly #connection: pg.ClientBase;
  readonly #table: Table;
  readonly #ledger: Ledger;

  constructor(db: Kysely<unknown>, connection: pg.ClientBase, table: Table, { binding, last }: Standing) {
    this.binding = binding;
    this.last = last;
    this.errors = new ErrorStack(db, table);
    this.#db = db;
    this.#connection = connection;
    this.#table = table;
    this.#ledger = new Ledger(db, table);
  }

  async identity(): Promise<string> {
    const { rows } = await sql<{ database: string }>`
      select system_identifier || '/' || current_database() as database from pg_control_system()`.execute(this.#db);
    return `${rows[0]!.database}.${this.#table.schema}.${this.#table.name}`;
  }

  ledger(): Promise<LoadedRequest[]> {
    return this.#ledger.entries();
  }

  hasRows(): Promise<boolean> {
    return this.#table.hasRows();
  }

  async load(shipment: Shipment, { binding, replace, maxErrors }: LoadOptions): Promise<LoadedRequest> {
    const { fields } = shipment;
    if (replace) await this.#clear();
    await this.#table.shape(fields, binding.fields);
    const blocked = await this.errors.blockedKeys();
    const copied = blocked.size === 0 && (await this.#copied(shipment));
    const loaded = shipment.loaded(copied ? 0 : await this.#book(shipment, binding, blocked, maxErrors));
    const unseen = replace ? [] : binding.fields.filter((old) => !fields.some(({ name }) => name === old.name));
    await this.#ledger.add(loaded);
    await this.#ledger.bind({ ...binding, fields: [...fields, ...unseen] });
    return loaded;
  }

  /** Overwritten rows stay as they are, and come right again when their changes are loaded once more. */
  async takeBack(shipments: Shipment[]): Promise<void> {
    const binding = this.binding!;
    for (const shipment of shipments) {
      const statements = await this.#statements(shipment.fields, binding);
      const { rules } = statements;
      if (rules.keys.length === 0) await statements.deleteEqualRows(this.#bookedBackwards(shipment));
      else if (binding.update === "sum") {
        for await (const changes of this.#bookedBackwards(shipment)) {
          await statements.book(changes.map((change) => rules.inverse(change)));
        }
      }
    }
    await this.#ledger.forgetRequests(shipments.map(({ request }) => request.id));
    await this.#ledger.bind(binding);
  }

  async empty(): Promise<void> {
    await this.#clear();
    await this.#ledger.unbind();
  }

  async runErrors(): Promise<ErrorRun> {
    const binding = this.binding!;
    if ((await this.errors.waiting(1)).length === 0) return { loaded: 0, waiting: 0 };
    const result = await this.errors.run(await this.#statements(binding.fields, binding));
    await this.#ledger.bind(binding);
    return result;
  }

  async #clear(): Promise<void> {
    await this.#table.deleteRows();
    await this.#ledger.forgetRequests();
  }

  /** Tries the fast way, which suits a snapshot for an empty table as long as no row is rejected. */
  async #copied(shipment: Shipment): Promise<boolean> {
    const { request, fields } = shipment;
    // In a table of one column, the value \. would end the COPY.
    if (request.mode === "delta" || fields.length === 1 || (await this.#table.hasRows())) return false;
    const columns = await this.#table.columns(fields);
    const copy = (): Promise<void> => copySnapshot(this.#db, this.#connection, this.#table, columns, shipment);
    return (await attempt(this.#db, copy)) === undefined;
  }

  /** Gives the number of changes that went to the error stack. */
  async #book(shipment: Shipment, binding: Binding, blocked: Set<string>, maxErrors: number): Promise<number> {
    const { request, fields } = shipment;
    const statements = await this.#statements(fields, binding);
    let [stacked, rejected] = [0, 0];
    for await (const part of shipment.objects()) {
      const stopped: Stopped<Change>[] = [];
      for await (const one of sift(this.#db, statements, changesOf(part), blocked)) {
        stopped.push(one);
        if (one.reason === null || ++rejected <= maxErrors) continue;
        throw new OdpError(
          "invalid-rows",
          `${this.#table.name} rejects more than ${maxErrors} rows of request ${request.id}, so none was loaded. ` +
            `The last one: ${one.reason}. Mend the table, or raise --max-errors.`,
        );
      }
      await this.errors.push(request.id, stopped, statements.rules);
      stacked += stopped.length;
    }
    return stacked;
  }

  async *#bookedBackwards(shipment: Shipment): AsyncGenerator<Change[]> {
    const asBooked = await this.errors.asBooked(shipment.request.id);
    for await (const part of shipment.objectsBackwards()) yield changesOf(part).flatMap(asBooked).reverse();
  }

  async #statements(fields: Field[], { update }: Binding): Promise<Statements> {
    const rules = new BookingRules(fields, update === "sum");
    return new Statements(this.#db, this.#table, await this.#table.columns(fields), rules);
  }
}
