import { requireReleased } from "../../catalog/catalog.ts";
import type { ChangeStream } from "../../model/change.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { Filter } from "../../model/selection.ts";
import { insertRequest, type NewRequest } from "../../queue/requests/insert-request.ts";
import type { Request, RequestRow } from "../../queue/requests/request-table.ts";
import { snapshotRows } from "../../queue/snapshots.ts";
import { limitFullRequests } from "../../queue/upkeep/limit-full-requests.ts";
import type { Provider } from "../provider.ts";
import type { BuildTimeout } from "./await-build.ts";
import { buildAndAwait, type Fill, fillWithoutExtraction } from "./build-request.ts";
import { admitRequest, needsSnapshot } from "./source-steps.ts";

export interface FullRequestOptions extends BuildTimeout, Pick<NewRequest, "owner" | "fields" | "packageSize"> {
  /** Called again if the definition changes before the request is stored. */
  filterFor(source: DataSource): Filter | null;
}

/** A full or repair request needs no subscription and moves no pointer. */
export function openFullRequest(provider: Provider, name: string, options: FullRequestOptions): Promise<Request> {
  return provider.catalog.withCurrent(name, async (source) => {
    const wanted = fullRequestOf(source, options);
    const row = await provider.locks.run(source, async (queue) => {
      await admitRequest(queue, wanted);
      return insertRequest(queue, wanted);
    });
    return buildWithinLimits(provider, source, row, fillWithoutExtraction, options);
  });
}

/** Stores rows that were read already as a full request, so that they can be fetched in pages. */
export function storeAsFullRequest(
  provider: Provider,
  name: string,
  { rows, details }: { rows: ChangeStream; details: Record<string, unknown> },
  options: FullRequestOptions,
): Promise<Request> {
  const fill: Fill = async ({ db }, job) => {
    await snapshotRows(db.sql, job, rows, job.request.tsn);
    return job.request.to_pointer;
  };
  return provider.catalog.withCurrent(name, async (source) => {
    requireReleased(source);
    const wanted = { ...fullRequestOf(source, options), hasSnapshot: true, details };
    const row = await provider.locks.run(source, (queue) => insertRequest(queue, wanted));
    return buildWithinLimits(provider, source, row, fill, options);
  });
}

async function buildWithinLimits(
  provider: Provider,
  source: DataSource,
  row: RequestRow,
  fill: Fill,
  options: FullRequestOptions,
): Promise<Request> {
  const request = await buildAndAwait(provider, source, row, fill, options);
  await limitFullRequests(provider, source, options.owner);
  return request;
}

function fullRequestOf(source: DataSource, { owner, fields, packageSize, filterFor }: FullRequestOptions): NewRequest {
  return {
    source,
    mode: "full",
    owner,
    fields,
    packageSize,
    filter: filterFor(source),
    hasSnapshot: needsSnapshot(source, "full"),
  };
}
