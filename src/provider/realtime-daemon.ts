import { setTimeout } from "node:timers/promises";
import type { DataSource } from "../model/datasource.ts";
import { OdpError } from "../model/errors.ts";
import { takeLease } from "../sources/extraction-lease.ts";
import { quietContext } from "../sources/extractor.ts";
import { capabilitiesOf, tearDownUnused } from "../sources/kinds.ts";
import { extractUnder } from "../sources/refresh.ts";
import { extractorFor } from "./extractors.ts";
import type { Provider } from "./provider.ts";

const listMilliseconds = 1000;
/** Trigger logs are polled: a NOTIFY in the trigger would serialize the source's commits and rule out prepared transactions. */
const lookMilliseconds = 150;
const sweepMilliseconds = 60_000;

/**
 * Extracts real-time sources without being asked, which wakes the subscribers that wait on their queues.
 * Every instance runs it; the lease and the time of the last extraction keep them from doubling the work.
 */
export function startRealtimeDaemon(provider: Provider): void {
  const { queues, sources } = provider;
  const { background, catalog } = queues;

  async function list(): Promise<void> {
    for (const source of await catalog.list()) {
      if (capabilitiesOf(source).realtimeSeconds === undefined) continue;
      void background.start(`real time ${source.id}`, ({ signal }) => watch(provider, source, signal));
    }
  }

  background.every(listMilliseconds, "real-time sources", list);
  background.every(sweepMilliseconds, "tear down unused", () => tearDownUnused(sources));
}

/** Runs until this version of the DataSource is replaced or deleted. */
async function watch(provider: Provider, source: DataSource, signal: AbortSignal): Promise<void> {
  const { queues } = provider;
  const { db, catalog, clock, log } = queues;
  const extractor = extractorFor(provider, source)!;
  const interval = capabilitiesOf(source).realtimeSeconds! * 1000;
  const isDue = async (): Promise<boolean> => {
    const last = await db.sql
      .selectFrom("extractions")
      .select("started_at")
      .where("datasource_id", "=", source.id)
      .executeTakeFirst();
    return !last || Math.abs(clock.now().getTime() - last.started_at.getTime()) >= interval;
  };

  for (let failures = 0; !signal.aborted; ) {
    try {
      if ((await catalog.find(source.name)) !== source) return;
      const lease =
        ((await isDue()) || (await extractor.hasNews?.(signal))) && (await takeLease(queues, source, "realtime"));
      if (lease) await extractUnder(provider.sources, { source, extractor, context: quietContext(signal) }, lease);
      if (lease) failures = 0;
    } catch (error) {
      // The message may quote a row, so only the code is logged. The next request or preview shows all of it.
      const code = error instanceof OdpError ? error.code : (error as Error).name;
      if (failures++ === 0 && !signal.aborted)
        log.warn({ datasource: source.name, code }, "a real-time extraction failed; a preview shows why");
    }
    const pause = extractor.hasNews ? lookMilliseconds : listMilliseconds;
    await setTimeout(Math.min(pause * 2 ** failures, interval), undefined, { signal });
  }
}
