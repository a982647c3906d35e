import { sql } from "kysely";
import type { Field } from "../../core/types/field.ts";
import { BookingRules } from "../booking/booking-rules.ts";
import type { LoadedRequest, RequestRows } from "../request-rows.ts";
import type { Binding, Destination } from "../target.ts";
import { ensureReplicaIdentity } from "./create-table.ts";
import { type ErrorRun, ErrorStack, runErrorStacks } from "./error-stack.ts";
import { takeBackVersions } from "./history.ts";
import { Ledger, type TableState } from "./ledger.ts";
import { bookNetEffect } from "./net-effect.ts";
import { Statements } from "./statements.ts";
import { bindColumns } from "./table-columns.ts";
import type { TargetTable } from "./target-table.ts";

/** A table with its ledger and error stack, inside the one transaction that changes all three. */
export class TableDestination implements Destination {
  readonly name: string;
  readonly last: LoadedRequest | undefined;
  readonly upserts = true;
  readonly table: TargetTable;
  readonly records: Ledger;
  readonly errors: ErrorStack;
  binding: Binding | undefined;

  constructor(name: string, table: TargetTable, { binding, last, hasErrors = true }: TableState) {
    this.name = name;
    this.binding = binding;
    this.last = last;
    this.table = table;
    this.records = new Ledger(table);
    this.errors = new ErrorStack(table, hasErrors);
  }

  async identity(): Promise<string> {
    const { db, schema, name } = this.table;
    const { rows } = await sql<{ database: string }>`
      select system_identifier || '/' || current_database() as database from pg_control_system()`.execute(db);
    return `${rows[0]!.database}.${schema}.${name}`;
  }

  ledger(): AsyncIterable<LoadedRequest> {
    return this.records.entries();
  }

  hasRows(): Promise<boolean> {
    return this.table.hasRows();
  }

  waitingChanges(): Promise<number> {
    return this.errors.count();
  }

  /**
   * Undoes summed and counted rows, and versions. Overwritten rows stay as they are, and are right again once their changes are
   * reloaded.
   */
  async takeBack(deltas: RequestRows[]): Promise<void> {
    const binding = this.binding!;
    await ensureReplicaIdentity(this.table);
    const oldest = deltas.findLast((rows) => rows.ledgerEntry().rows > 0);
    if (binding.update === "history" && oldest) await takeBackVersions(this.table, await oldest.firstStamp());
    for (const rows of deltas) {
      const statements = await this.statements(rows.fields, binding);
      const { rules } = statements;
      if (rules.method === "overwrite" || rules.method === "history") continue;
      const asBooked = await this.errors.asBooked(rows.request.id, rows.fields);
      const inverses = async function* () {
        for await (const changes of rows.changesBackwards())
          yield changes.flatMap(asBooked).map((change) => rules.inverse(change));
      };
      if (rules.method === "count") await bookNetEffect([{ statements, changes: inverses() }]);
      else for await (const changes of inverses()) await statements.bookByKey(changes);
    }
    await this.records.forgetRequests(deltas.map(({ request }) => request.id));
    await this.records.bind(binding);
  }

  async empty(): Promise<void> {
    await ensureReplicaIdentity(this.table);
    if (await this.table.exists()) await sql`delete from ${this.table.id}`.execute(this.table.db);
    await this.discardStage();
    await this.records.forgetRequests();
    await this.records.unbind();
  }

  discardStage(): Promise<void> {
    return this.table.stage.drop();
  }

  async runErrors(): Promise<ErrorRun> {
    const before = await this.errors.count();
    await runErrorStacks([this]);
    await this.records.bind(this.binding!);
    const waiting = await this.errors.count();
    return { loaded: before - waiting, waiting };
  }

  /** For all the fields that it was last loaded with. */
  boundStatements(): Promise<Statements> {
    return this.statements(this.binding!.fields, this.binding!);
  }

  async statements(fields: Field[], binding: Binding): Promise<Statements> {
    const columns = await bindColumns(this.table, fields, binding);
    const method = columns.bound.some(({ field }) => field.key) ? binding.update : "count";
    return new Statements(this.table, columns, new BookingRules(fields, method));
  }
}
