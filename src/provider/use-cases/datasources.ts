import type { DataSource } from "../../core/model/datasource.ts";
import { type Definition, type DefinitionInput, normalizeName, sameJson } from "../../core/model/definition.ts";
import { OdpError } from "../../core/model/errors.ts";
import { odataAddress } from "../../core/model/odata-names.ts";
import { type Page, type PageQuery, toPage } from "../../core/model/page.ts";
import { fitsSearch, matchesName } from "../../core/model/pattern.ts";
import { matchesAny, seesDataSource, type Viewer } from "../../core/model/viewer.ts";
import { forgetExtractions } from "../../sources/extraction-lease.ts";
import {
  capabilitiesOf,
  checkDefinition,
  compareWithSource,
  followSource,
  installSource,
  tearDownUnused,
} from "../../sources/kinds.ts";
import { noteProposed } from "../../sources/source-definition.ts";
import type { OpenDefinition } from "../../sources/source-kind.ts";
import { noSuchDataSource } from "../../store/catalog/catalog.ts";
import { definitionTimes, entriesOfService } from "../../store/catalog/entity-sets.ts";
import type { Sql } from "../../store/db/database.ts";
import { deleteDataSource } from "../../store/queue/definitions/clear-queue.ts";
import { type DefinitionChange, defineDataSource } from "../../store/queue/definitions/define-datasource.ts";
import { carryOverWaiting } from "../logistics/queued-update.ts";
import { emptySetupTable, usesSetupTable } from "../logistics/setup-table.ts";
import type { Provider } from "./provider.ts";
import { checkSchedule } from "./scheduler.ts";

export async function putDataSource(
  provider: Provider,
  givenName: string,
  input: OpenDefinition,
  reset = false,
): Promise<DefinitionChange> {
  const name = normalizeName(givenName);
  // A refused definition may have installed a trigger log already, and a replaced one may have left one unused.
  return define(provider, name, input, reset).finally(() => tearDownUnused(provider.sources, { name }));
}

/** Gives a DataSource a definition that its stored rows do not fit, and each of its subscriptions a new init. */
export function restartDataSource(
  provider: Provider,
  name: string,
  input: OpenDefinition,
  reason: string,
): Promise<DefinitionChange> {
  return define(provider, name, input, true, reason).finally(() => tearDownUnused(provider.sources, { name }));
}

/** Tells what `putDataSource` would do, or throws what it would, as far as that shows without touching the source. */
export async function tryDataSource(
  provider: Provider,
  givenName: string,
  input: OpenDefinition,
  reset = false,
): Promise<DefinitionChange> {
  const name = normalizeName(givenName);
  const definition = await checked(provider, name, input, reset);
  let tried: DefinitionChange | undefined;
  const rollBack = (change: DefinitionChange): never => {
    tried = change;
    throw new Error("A dry run stores nothing.");
  };
  return store(provider, name, definition, { reset }, rollBack).catch((error) => tried ?? Promise.reject(error));
}

async function define(
  provider: Provider,
  name: string,
  input: OpenDefinition,
  reset: boolean,
  restart?: string,
): Promise<DefinitionChange> {
  const { sources, scheduler } = provider;
  const { signal } = sources.background;
  const proposes = input.fields === undefined;
  const definition = await checked(provider, name, input, reset);
  await installSource(sources, name, definition);
  const change = await store(provider, name, definition, { reset, restart });
  await noteProposed(sources.db.sql, change, proposes);
  // This notes the columns as they are, so that one that is renamed before the first extraction is recognized.
  if (proposes) await followSource(sources, change.source, signal);
  if (capabilitiesOf(change.source).schedule) await scheduler.replan();
  return change;
}

async function checked(
  { sources, timeZone }: Pick<Provider, "sources" | "timeZone">,
  name: string,
  input: OpenDefinition,
  reset: boolean,
): Promise<Definition> {
  const stored = input.fields === undefined && !reset ? await sources.catalog.find(name) : undefined;
  // Proposed fields catch up with their table first. Otherwise a changed column could get the same definition refused.
  if (stored && sameJson(stored.definition.source, input.source ?? null))
    await followSource(sources, stored, sources.background.signal);
  const definition = await checkDefinition(sources, name, input);
  checkLogistics(definition, timeZone);
  return definition;
}

function store(
  provider: Provider,
  name: string,
  definition: Definition,
  { reset, restart }: { reset: boolean; restart?: string | undefined },
  beforeCommit?: (change: DefinitionChange) => void,
): Promise<DefinitionChange> {
  return defineDataSource(provider, name, definition, {
    reset,
    restart,
    compare: compareWithSource,
    async onChange(trx, change) {
      if (change.effect === "data-dropped") await forgetExtractions(trx, change.source.id);
      await redefineLogistics(trx, change, reset);
      beforeCommit?.(change);
    },
  });
}

export async function removeDataSource(
  { catalog, locks, sources }: Pick<Provider, "catalog" | "locks" | "sources">,
  name: string,
  force: boolean,
): Promise<void> {
  await catalog.withCurrent(name, (source) =>
    locks.run(source, async (queue) => {
      await deleteDataSource(queue, source, force);
      await forgetExtractions(queue.trx, source.id);
    }),
  );
  await tearDownUnused(sources, { name });
}

/** For a read that goes straight to the source: the DataSource once its proposed fields match their table. */
export function withCurrentFields(
  { sources }: Pick<Provider, "sources">,
  source: DataSource,
  signal: AbortSignal,
): Promise<DataSource> {
  return sources.catalog.withCurrent(source.name, (current) => followSource(sources, current, signal));
}

/** Defines the mirror of an OData entity set. It may replace an earlier mirror of that set, but no other DataSource. */
export async function importDataSource(
  provider: Provider,
  name: string,
  definition: DefinitionInput,
  reset: boolean,
): Promise<DefinitionChange> {
  const existing = await provider.catalog.find(name);
  const served = existing && odataAddress(existing);
  if (served && (served.service !== definition.odata?.service || served.entitySet !== definition.odata.entitySet)) {
    throw new OdpError(
      "name-taken",
      `${existing.name} exists, and is served as ${served.service}/${served.entitySet}. Import under another name.`,
    );
  }
  return putDataSource(provider, name, definition, reset);
}

/** A DataSource that the viewer may not see is reported as missing. */
export async function lookUpDataSource(
  { catalog }: Pick<Provider, "catalog">,
  viewer: Viewer,
  name: string,
): Promise<DataSource> {
  const source = await catalog.get(name);
  if (!seesDataSource(viewer, source)) throw noSuchDataSource(name);
  return source;
}

/** In the order of their names. */
export async function searchDataSources(
  { catalog }: Pick<Provider, "catalog">,
  viewer: Viewer,
  {
    pattern = "*",
    search,
    cursor = "",
    limit,
  }: PageQuery & { pattern?: string | undefined; search?: string | undefined },
): Promise<Page<DataSource>> {
  const wanted = (name: string): boolean =>
    name > cursor && matchesName(pattern, name) && matchesAny(viewer.datasources, name);
  const fits = ({ name, definition: { description, source, semantics, deltaProcess } }: DataSource): boolean =>
    fitsSearch(search, [name, description, source.kind, semantics, deltaProcess]);
  // Where the names alone decide, no more definitions are read than the page needs.
  const found = await catalog.list(wanted, viewer.seesUnreleased && !search ? limit + 1 : undefined);
  return toPage(
    found.filter((source) => seesDataSource(viewer, source) && fits(source)),
    limit,
    ({ name }) => name,
  );
}

/** Which of the names have a DataSource. */
export async function definedNames({ catalog }: Pick<Provider, "catalog">, names: string[]): Promise<Set<string>> {
  return new Set((await catalog.list((name) => names.includes(name))).map(({ name }) => name));
}

/** Whether its changes can be found, so that it can have subscribers. */
export function hasDelta(source: DataSource): boolean {
  return capabilitiesOf(source).hasDelta;
}

/** The DataSources that share an OData service, the oldest first. */
export async function dataSourcesOfService(
  { db, catalog }: Pick<Provider, "db" | "catalog">,
  service: string,
): Promise<DataSource[]> {
  return catalog.load(await entriesOfService(db.sql, service));
}

export interface Defined {
  source: DataSource;
  /** When its definition last changed. */
  definedAt: Date;
}

/** All DataSources that have an OData address, the oldest first. */
export async function addressedDataSources({ db, catalog }: Pick<Provider, "db" | "catalog">): Promise<Defined[]> {
  const times = await definitionTimes(db.sql);
  const sources = (await catalog.list()).filter(({ id }) => times.has(id)).sort((left, right) => left.id - right.id);
  return sources.map((source) => ({ source, definedAt: times.get(source.id)! }));
}

function checkLogistics(definition: Definition, timeZone: string): void {
  const { setupTable, schedule, queuedUpdate } = capabilitiesOf({ definition });
  const invalid = (detail: string): OdpError => new OdpError("invalid-definition", detail);
  if (setupTable && !definition.fields.some(({ key }) => key)) {
    throw invalid('A setup table needs a key. Mark the key fields with "key": true, or leave out "initFrom".');
  }
  if (schedule === undefined) return;
  if (!queuedUpdate) throw invalid('A schedule starts collective runs, which need "update": "queued".');
  checkSchedule(schedule, timeZone, new Date());
}

/** An incompatible change has emptied the setup table already, by ending its hold. */
async function redefineLogistics(trx: Sql, change: DefinitionChange, reset: boolean): Promise<void> {
  await carryOverWaiting(trx, change, reset);
  if (!usesSetupTable(change.source)) await emptySetupTable(trx, change.source.id);
}
