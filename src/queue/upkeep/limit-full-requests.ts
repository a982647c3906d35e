import { sql } from "kysely";
import type { DataSource } from "../../model/datasource.ts";
import type { Queues } from "../queues.ts";
import { countState } from "../read/read-state.ts";
import { deleteSnapshot } from "../snapshots.ts";

const mostCopies = 4;
const freeBytes = 8 * 1024 * 1024;

/**
 * Each full request stores its rows until reorganization, and a client that only looks at first pages never ends one.
 * This expires a user's requests beyond a few copies of the DataSource: confirmed ones first, then the longest idle.
 */
export async function limitFullRequests(
  { db, locks }: Pick<Queues, "db" | "locks">,
  source: DataSource,
  owner: string,
): Promise<void> {
  const stored = await db.sql
    .selectFrom("requests")
    .select(["id", "rows", "bytes", "fetched", sql<boolean>`filter is null`.as("isUnfiltered")])
    .where("datasource_id", "=", source.id)
    .where("owner", "=", owner)
    .where("mode", "=", "full")
    .where("has_snapshot", "=", true)
    .where("status", "in", ["ready", "confirmed"])
    .orderBy(sql`status = 'ready'`)
    .orderBy("touched_at")
    .orderBy("id")
    .execute();
  const total = (of: "rows" | "bytes"): number => stored.reduce((sum, request) => sum + request[of], 0);
  const largest = stored.reduce((most, { rows }) => Math.max(most, rows), 0);
  if (total("bytes") <= freeBytes || total("rows") <= mostCopies * largest) return;

  // Requests for parts of a source may be many, so they are measured against the whole, if its size is known.
  const stateRows = await countState(db.sql, source);
  if (stateRows === 0 && !stored.some(({ isUnfiltered }) => isUnfiltered)) return;
  let surplus = total("rows") - mostCopies * Math.max(stateRows, largest);
  const expired: number[] = [];
  // One that counts nothing as fetched may be in the middle of its first response.
  for (const { id, rows } of stored.filter(({ fetched }) => fetched !== "{}")) {
    if (surplus <= 0) break;
    expired.push(id);
    surplus -= rows;
  }
  if (expired.length === 0) return;
  await locks.run(source.id, async ({ trx }) => {
    const requests = trx.updateTable("requests").where("id", "in", expired);
    await requests.set({ status: "expired" }).where("status", "in", ["ready", "confirmed"]).execute();
    for (const id of expired) await deleteSnapshot(trx, source.id, id);
  });
}
