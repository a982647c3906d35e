import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { LockedQueue } from "../queue-locks.ts";
import { deleteSnapshot } from "../snapshots.ts";

const idleMinutes = 10;

/**
 * Each init and full request stores a copy of its rows until reorganization, so one user could fill the disk.
 * Before a further copy, those that were confirmed or left lying make room, the longest unused first.
 */
export async function makeRoomForSnapshot({ trx, datasourceId, now }: LockedQueue, owner: string): Promise<void> {
  const stored = await trx
    .selectFrom("requests")
    .select(["id", "mode", "status", "bytes", "touched_at"])
    .where("datasource_id", "=", datasourceId)
    .where("owner", "=", owner)
    .where("has_snapshot", "=", true)
    .where("status", "in", ["running", "ready", "confirmed"])
    .orderBy("touched_at")
    .execute();
  const surplus = stored.length + 1 - limits.snapshots;
  if (surplus <= 0) return;
  // The size of a running one is not known yet. So many full requests at once are refused whatever it will be.
  const running = stored.filter(({ mode, status }) => mode === "full" && status === "running").length;
  const largest = stored.reduce((most, { bytes }) => Math.max(most, bytes), 0);
  const bytes = stored.reduce((sum, { status, bytes }) => sum + (status === "running" ? largest : bytes), 0);
  if (bytes <= limits.snapshotBytes && running < limits.snapshots) return;

  const idleSince = now.getTime() - idleMinutes * 60_000;
  const unused = stored.filter(
    ({ mode, status, touched_at }) =>
      status === "confirmed" || (mode === "full" && status === "ready" && touched_at.getTime() < idleSince),
  );
  if (stored.length - unused.length >= limits.snapshots) {
    throw new OdpError(
      "too-many-requests",
      `${owner} has ${limits.snapshots} or more open init or full requests on this DataSource, and each stores its rows. Confirm or cancel some.`,
    );
  }
  const ids = unused.slice(0, surplus).map(({ id }) => id);
  await trx.updateTable("requests").set({ status: "expired" }).where("id", "in", ids).execute();
  for (const id of ids) await deleteSnapshot(trx, datasourceId, id);
}
