import type { Sql } from "../../db/database.ts";
import type { DataSource } from "../../model/datasource.ts";
import { hasCode } from "../../model/errors.ts";
import { type Page, type PageQuery, toPage } from "../../model/page.ts";
import { advance, origin, type Pointer } from "../../model/pointer.ts";
import { readQueueEnds } from "../queue-locks.ts";
import type { Queues } from "../queues.ts";
import { failAbandonedRequests } from "../requests/request-table.ts";
import { deleteOrphanSnapshots } from "../snapshots.ts";
import { clearOldIdempotencyKeys } from "../write/idempotency-keys.ts";
import { deleteOldest, measureDeletable, unitsPerBatch } from "./delete-units.ts";
import { countExpiring, expireRequests, forgetRequests } from "./expire-requests.ts";
import { deletionBounds, listHolds, type QueueEnds } from "./holds.ts";
import { type Retention, readRetention } from "./retention.ts";

interface ReorganizationOptions {
  trigger: "schedule" | "demand";
  dryRun?: boolean | undefined;
  recoveryHours?: number | undefined;
}

export interface Freed {
  deletedRows: number;
  deletedUnits: number;
  freedBytes: number;
  expiredRequests: number;
}

export interface Reorganization extends Freed {
  id: number;
  trigger: ReorganizationOptions["trigger"];
  dryRun: boolean;
  recoveryHours: number;
  startedAt: string;
  finishedAt: string;
  /** The queues in which something went. */
  queues: (Freed & { datasource: string })[];
}

const keptRuns = 1000;

export async function reorganize(queues: Queues, options: ReorganizationOptions): Promise<Reorganization> {
  const { db, clock, catalog } = queues;
  const { trigger, dryRun = false } = options;
  const started = clock.now();
  const stored = await readRetention(db.sql);
  const retention = { ...stored, recoveryHours: options.recoveryHours ?? stored.recoveryHours };

  if (!dryRun) await failAbandonedRequests(db.sql);
  const touched: Reorganization["queues"] = [];
  for (const { name } of await catalog.list()) {
    const freed = await catalog
      .withCurrent(name, (source) => (dryRun ? rehearse : reorganizeQueue)(queues, source, retention))
      .catch((error) => (hasCode(error, "not-found") ? undefined : Promise.reject(error)));
    if (freed && freed.deletedUnits + freed.expiredRequests > 0) touched.push({ datasource: name, ...freed });
  }
  if (!dryRun) {
    await deleteOrphanSnapshots(db.sql);
    await clearOldIdempotencyKeys(db.sql, clock.now());
  }

  const total = (key: keyof Freed): number => touched.reduce((sum, freed) => sum + freed[key], 0);
  return record(db.sql, {
    trigger,
    dryRun,
    recoveryHours: retention.recoveryHours,
    startedAt: started.toISOString(),
    finishedAt: clock.now().toISOString(),
    deletedRows: total("deletedRows"),
    deletedUnits: total("deletedUnits"),
    freedBytes: total("freedBytes"),
    expiredRequests: total("expiredRequests"),
    queues: touched,
  });
}

/** Each batch takes the lock anew and looks at the holds anew, so writers get their turns and a rewind is respected. */
async function reorganizeQueue(queues: Queues, source: DataSource, retention: Retention): Promise<Freed> {
  let [deleted, expired] = [origin(), 0];
  for (let more = true; more; ) {
    queues.background.signal.throwIfAborted();
    more = await queues.locks.run(source, async (queue) => {
      const oldest = await findDeletable(queue.trx, { ...queue, source }, retention, queue.now, unitsPerBatch);
      if (oldest.units > 0) await deleteOldest(queue, oldest);
      deleted = advance(deleted, oldest, oldest.tsn);
      if (oldest.units === unitsPerBatch) return true;
      const expiry = { datasourceId: source.id, tail: queue.tail.position, ...retention, now: queue.now };
      expired += await expireRequests(queue.trx, expiry);
      return forgetRequests(queue.trx, expiry);
    });
  }
  return freedBy(deleted, expired);
}

async function rehearse({ db, clock }: Queues, source: DataSource, retention: Retention): Promise<Freed> {
  const [ends, now] = [await readQueueEnds(db.sql, source), clock.now()];
  const oldest = await findDeletable(db.sql, { ...ends, source }, retention, now);
  const tail = ends.tail.position + oldest.position;
  return freedBy(oldest, await countExpiring(db.sql, { datasourceId: source.id, tail, ...retention, now }));
}

async function findDeletable(
  db: Sql,
  queue: QueueEnds,
  retention: Retention,
  now: Date,
  most?: number,
): Promise<Pointer> {
  const [holds = []] = await listHolds(db, [queue], retention, now);
  return measureDeletable(db, queue, deletionBounds(queue, holds, retention, now), most);
}

function freedBy({ position, units, compressedBytes }: Pointer, expiredRequests: number): Freed {
  return { deletedRows: position, deletedUnits: units, freedBytes: compressedBytes, expiredRequests };
}

async function record(db: Sql, report: Omit<Reorganization, "id">): Promise<Reorganization> {
  const { id } = await db
    .insertInto("reorganizations")
    .values({ started_at: new Date(report.startedAt), report: JSON.stringify(report) })
    .returning("id")
    .executeTakeFirstOrThrow();
  await db
    .deleteFrom("reorganizations")
    .where("id", "<=", id - keptRuns)
    .execute();
  return { id, ...report };
}

/** Newest first. */
export async function listReorganizations(db: Sql, { cursor, limit }: PageQuery): Promise<Page<Reorganization>> {
  const rows = await db
    .selectFrom("reorganizations")
    .select(["id", "report"])
    .$if(cursor !== undefined, (select) => select.where("id", "<", Number(cursor)))
    .orderBy("id", "desc")
    .limit(limit + 1)
    .execute();
  const runs = rows.map(({ id, report }) => ({ id, ...(report as Omit<Reorganization, "id">) }));
  return toPage(runs, limit, ({ id }) => id);
}
