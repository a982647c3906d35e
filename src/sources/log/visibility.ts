import { sql } from "kysely";
import type { SourceSession } from "../connections/source-session.ts";

/** Whether a snapshot shows what a committed transaction wrote. */
export type Visibility = (xid: number) => boolean;

/** The log has only the lower 32 bits of a transaction's id, which wrap around. */
export async function readVisibility(session: SourceSession): Promise<Visibility> {
  const row = await session.row(sql<{ snapshot: string }>`select pg_current_snapshot()::text as snapshot`);
  const [, next, ...open] = row!.snapshot.match(/\d+/g)!.map((xid) => Number(BigInt.asUintN(32, BigInt(xid))));
  const running = new Set(open);
  return (xid) => ((xid - next!) | 0) < 0 && !running.has(xid);
}
