import { TransferFailures } from "../error-policy.ts";
import { inSavepoint, type Session } from "./session.ts";
import type { TableChange } from "./table-load.ts";
import { tableOf } from "./target-errors.ts";
import { isSameTable } from "./target-table.ts";

/** Runs the work of a round so that each failure is that of one table. */
export class TableWork {
  readonly session: Session;
  readonly #explained: (error: Error) => Error;

  constructor(session: Session, explained: (error: Error) => Error) {
    this.session = session;
    this.#explained = explained;
  }

  isolated<Result>(work: () => Promise<Result>): Promise<Result> {
    return inSavepoint(this.session.db, work).catch((error) => {
      throw this.#explained(error);
    });
  }

  /** Goes on after a failure, so that one round finds all. */
  async each<Change extends TableChange>(changes: Change[], work: (change: Change) => Promise<unknown>): Promise<void> {
    const failures = new TransferFailures();
    for (const one of changes) await failures.collect(one.datasource, () => this.isolated(() => work(one)));
    failures.throwIfAny();
  }

  /** A failure is that of the table which the error concerns, or else of the first. */
  async together<Result>(changes: TableChange[], work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      const named = tableOf(error as Error);
      const culprit = changes.find(({ table }) => named && isSameTable(table, named)) ?? changes[0]!;
      throw new TransferFailures().add(culprit.datasource, this.#explained(error as Error));
    }
  }
}
