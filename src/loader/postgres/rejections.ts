import { type Kysely, sql } from "kysely";
import pg from "pg";
import type { Change } from "./changes.ts";
import type { Statements } from "./statements.ts";

/** Bad data, a violated constraint or check option, a value too large for an index, and what a trigger raises. */
const rejectingStates = /^(22|23|44|54000|P0)/;

export interface Stopped<Item extends Change> {
  change: Item;
  /** Why the table rejected it, or null if it only waits behind an earlier change to its key. */
  reason: string | null;
}

/** Runs work that the table may reject. If it does, nothing is left of the work, and the reason is given. */
export async function attempt(db: Kysely<unknown>, work: () => Promise<void>): Promise<string | undefined> {
  await sql`savepoint attempt`.execute(db);
  try {
    await work();
    await sql`release attempt`.execute(db);
    return undefined;
  } catch (error) {
    if (!(error instanceof pg.DatabaseError && rejectingStates.test(error.code ?? ""))) throw error;
    await sql`rollback to attempt; release attempt`.execute(db);
    return error.code === "22P05" ? `${error.message}: ${error.detail}` : error.message;
  }
}

/**
 * Books changes in order, and gives those that were not booked. `blocked` holds the keys that must wait, and gains
 * those of rejected rows. A batch that fails is halved and one that passes is doubled, which keeps the work linear.
 */
export async function* sift<Item extends Change>(
  db: Kysely<unknown>,
  statements: Statements,
  changes: Item[],
  blocked: Set<string>,
): AsyncGenerator<Stopped<Item>> {
  const waits = (change: Item): boolean => blocked.size > 0 && blocked.has(statements.rules.keyOf(change)!);
  for (let start = 0, size = changes.length; start < changes.length; ) {
    const batch = changes.slice(start, start + size);
    const free = batch.filter((change) => !waits(change));
    const reason = free.length > 0 ? await attempt(db, () => statements.book(free)) : undefined;
    if (reason === undefined) {
      for (const change of batch.filter(waits)) yield { change, reason: null };
      size = batch.length * 2;
    } else if (batch.length === 1) {
      const key = statements.rules.keyOf(batch[0]!);
      if (key !== undefined) blocked.add(key);
      yield { change: batch[0]!, reason };
    } else {
      size = Math.ceil(batch.length / 2);
      continue;
    }
    start += batch.length;
  }
}
