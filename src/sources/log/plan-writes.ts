import type { SpooledPostings } from "../spool-postings.ts";
import { type CapturedTable, TableProblem } from "./captured-table.ts";
import type { CapturedTables } from "./captured-tables.ts";
import type { LoggedChange } from "./pgoutput.ts";
import type { TableSnapshot } from "./table-snapshot.ts";
import type { SourceTransaction } from "./transaction-buffer.ts";

/** What to write to one table's queue, in this order. */
export interface TableWrites {
  changes: LoggedChange[];
  /** All its rows, to be compared with the state. */
  rows?: SpooledPostings;
  laterChanges: LoggedChange[];
}

export type WritePlan = Map<CapturedTable, TableWrites>;

/**
 * Sorts the transactions of one commit by table, and fits a snapshot in among them.
 *
 * A table's rows go after the changes that the snapshot shows, and before the first that it does not. So subscribers get
 * every change that the log has, and never an older value after a newer one. Transactions become visible in nearly the
 * order of the log. One that the snapshot shows can still come after the rows, and is left out: they have its effect.
 */
export class WritePlanner {
  readonly #tables: CapturedTables;
  readonly #snapshot: TableSnapshot | undefined;
  readonly #compared = new Set<CapturedTable>();

  constructor(tables: CapturedTables, snapshot: TableSnapshot | undefined) {
    this.#tables = tables;
    this.#snapshot = snapshot;
  }

  /** With `isLast`, it adds the rows that have found no place yet. */
  async plan(transactions: SourceTransaction[], isLast: boolean): Promise<WritePlan> {
    const plan: WritePlan = new Map();
    for (const { xid, changes } of transactions) {
      for (const change of changes) {
        const { oid } = change.relation;
        for (const table of this.#tables.holding(oid) ?? (await this.#tables.lookUp(oid)))
          this.#add(plan, table, change, xid);
      }
    }
    if (isLast) for (const table of this.#snapshot?.rows.keys() ?? []) this.#addRows(plan, table);
    return plan;
  }

  #add(plan: WritePlan, table: CapturedTable, logged: LoggedChange, xid: number): void {
    const isInSnapshot = this.#snapshot?.rows.has(table) ?? false;
    const isShown = isInSnapshot && this.#snapshot!.shows(xid);
    if (isInSnapshot && !isShown) this.#addRows(plan, table);
    const applies = this.#compared.has(table) ? !isShown : table.isContinuous;
    if (!applies || !table.reader!.wants(logged)) return;
    const change = table.reader!.read(logged);
    if (change) {
      const writes = writesOf(plan, table);
      (writes.rows ? writes.laterChanges : writes.changes).push(change);
    } else if (isShown) this.#addRows(plan, table);
    else throw new TableProblem(table, "unclear");
  }

  #addRows(plan: WritePlan, table: CapturedTable): void {
    if (!this.#compared.has(table)) writesOf(plan, table).rows = this.#snapshot!.rows.get(table)!;
    this.#compared.add(table);
  }
}

function writesOf(plan: WritePlan, table: CapturedTable): TableWrites {
  return plan.get(table) ?? plan.set(table, { changes: [], laterChanges: [] }).get(table)!;
}
