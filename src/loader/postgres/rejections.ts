import type { Kysely } from "kysely";
import type { DeliveredChange } from "../booking/delivered-change.ts";
import { blameFor, clashOf, sqlStateOf } from "../error-policy.ts";
import { bookVersions } from "./history.ts";
import { bookNetEffect } from "./net-effect.ts";
import { inSavepoint } from "./session.ts";
import type { Statements } from "./statements.ts";

export interface Rejection {
  reason: string;
  clash: ReturnType<typeof clashOf>;
}

export interface Stopped<Item extends DeliveredChange = DeliveredChange> {
  change: Item;
  /** Why the table rejected it, or null if it only waits behind an earlier change to its key. */
  reason: string | null;
  clash?: Rejection["clash"];
}

/** Runs work that the table may reject for one of its rows. Nothing is left of it then. */
export async function attempt(db: Kysely<unknown>, work: () => Promise<void>): Promise<Rejection | undefined> {
  try {
    return void (await inSavepoint(db, work));
  } catch (error) {
    if (blameFor(error) !== "row") throw error;
    const { message } = error as Error;
    const isNul = sqlStateOf(error) === "22021" && message.endsWith("0x00");
    return {
      reason: isNul ? "a value holds the character \\u0000, which Postgres cannot store" : message,
      clash: clashOf(error),
    };
  }
}

/**
 * Books changes in order, and yields those that were not booked. `blocked` holds the keys whose changes must wait, and
 * the keys of rejected rows are added to it. The batch size is halved after a failure and doubled after a success,
 * which keeps the work linear.
 */
export async function* bookOrReject<Item extends DeliveredChange>(
  statements: Statements,
  changes: Item[],
  blocked: Set<string>,
): AsyncGenerator<Stopped<Item>> {
  const waits = (change: Item): boolean => blocked.size > 0 && blocked.has(statements.rules.keyOf(change)!);
  for (let start = 0, size = changes.length; start < changes.length; ) {
    const batch = changes.slice(start, start + size);
    const free = batch.filter((change) => !waits(change));
    const rejection =
      free.length > 0 ? await attempt(statements.table.db, () => bookChanges(statements, free)) : undefined;
    if (!rejection) {
      for (const change of batch.filter(waits)) yield { change, reason: null };
      size = batch.length * 2;
    } else if (batch.length === 1) {
      const key = statements.rules.keyOf(batch[0]!);
      if (key !== undefined) blocked.add(key);
      yield { change: batch[0]!, ...rejection };
    } else {
      size = Math.ceil(batch.length / 2);
      continue;
    }
    start += batch.length;
  }
}

export function bookChanges(statements: Statements, changes: DeliveredChange[]): Promise<void> {
  const { rules, identities } = statements;
  if (rules.method === "history") return bookVersions(statements, changes);
  const needsNetEffect =
    rules.method === "count"
      ? changes.some((change) => rules.deletes(change))
      : rules.method === "overwrite" && identities.length > 0;
  if (needsNetEffect) return bookNetEffect([{ statements, changes: [changes] }]);
  return rules.method === "count" ? statements.append(changes) : statements.bookByKey(changes);
}
