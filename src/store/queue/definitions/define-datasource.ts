import { sql } from "kysely";
import { DataSource, emptySlot } from "../../../core/model/datasource.ts";
import {
  type Definition,
  type DefinitionDifferences,
  holdsSameValues,
  sameJson,
} from "../../../core/model/definition.ts";
import { hasCode, OdpError, overHttp } from "../../../core/model/errors.ts";
import { odataProcess, odataSubscriberType } from "../../../core/model/odata-names.ts";
import { nextTsn, origin } from "../../../core/model/pointer.ts";
import { claimEntitySet } from "../../catalog/entity-sets.ts";
import type { Sql } from "../../db/database.ts";
import type { LockedQueue } from "../queue-locks.ts";
import type { Queues } from "../queues.ts";
import { keepReaders, restartReaders } from "./adapt-readers.ts";
import { dropStateAndQueue, endAllReaders, hasData, hasSubscriptions } from "./clear-queue.ts";
import { convertRows } from "./convert-rows.ts";

export async function defineDataSource(
  queues: Queues,
  name: string,
  definition: Definition,
  options: DefineOptions,
): Promise<DefinitionChange> {
  for (;;) {
    const previous = await queues.catalog.find(name);
    if (previous && sameJson(previous.definition, definition))
      return { previous, source: previous, effect: "unchanged" };
    try {
      const change = previous
        ? await redefineDataSource(queues, previous, definition, options)
        : await create(queues, name, definition, options);
      if (change) return change;
    } catch (error) {
      if (!hasCode(error, "definition-changed")) throw error;
    }
  }
}

/** Returns nothing if another call created the DataSource first. */
function create(
  { db, clock }: Pick<Queues, "db" | "clock">,
  name: string,
  definition: Definition,
  options: DefineOptions,
): Promise<DefinitionChange | undefined> {
  return db.sql.transaction().execute(async (trx) => {
    const { layout } = DataSource.draft(name, definition);
    const row = await trx
      .insertInto("datasources")
      .values({ name, version: 1, definition: JSON.stringify(definition), layout })
      .onConflict((conflict) => conflict.doNothing())
      .returningAll()
      .executeTakeFirst();
    if (!row) return undefined;
    const tsn = nextTsn(0, clock.now());
    const start = JSON.stringify(origin(tsn));
    await trx.insertInto("queues").values({ datasource_id: row.id, head: start, tail: start, last_tsn: tsn }).execute();
    const change = { previous: undefined, source: new DataSource(row), effect: "created" } as const;
    await claimEntitySet(trx, change.source, clock.now());
    await options.onChange?.(trx, change);
    return change;
  });
}

/** What a new definition did to what was stored. */
type Redefinition = "created" | "unchanged" | "compatible" | "data-kept" | "data-dropped";

interface DefineOptions {
  /** Allows an incompatible change: the subscriptions end, and the data goes if it cannot be carried over. */
  reset: boolean;
  /** Drops the data, and gives each subscription a new init with this reason. */
  restart?: string | undefined;
  /** Tells what the new definition asks of what is stored, which also depends on the kind of source. */
  compare(old: Definition, next: Definition): DefinitionDifferences;
  /** Runs in the same transaction, before it commits, for whatever else depends on the definition. It may refuse. */
  onChange?: ((trx: Sql, change: DefinitionChange) => Promise<void>) | undefined;
}

export interface DefinitionChange {
  previous: DataSource | undefined;
  source: DataSource;
  effect: Redefinition;
}

/** Throws "definition-changed" unless `previous` is still the current version. */
export function redefineDataSource(
  { locks }: Pick<Queues, "locks">,
  previous: DataSource,
  definition: Definition,
  options: DefineOptions,
): Promise<DefinitionChange> {
  return locks[options.restart ? "runLong" : "run"](previous, (queue) =>
    redefine(queue, previous, definition, options),
  );
}

async function redefine(
  queue: LockedQueue,
  previous: DataSource,
  definition: Definition,
  options: DefineOptions,
): Promise<DefinitionChange> {
  const differences = options.compare(previous.definition, definition);
  const { restart } = options;
  const layout = restart ? definition.fields.map(({ name }) => name) : layoutAfter(previous, definition, differences);
  const source = new DataSource({
    id: previous.id,
    name: previous.name,
    version: previous.version + 1,
    definition,
    layout,
    fills: restart ? {} : keptFills(previous, definition),
  });

  let effect: Redefinition = "compatible";
  if (restart) {
    await restartReaders(queue, previous, source, restart);
    effect = "data-dropped";
  } else if (Object.values(differences).flat().length > 0) {
    if (!options.reset) await refuseIfInUse(queue, previous, differences);
    await endAllReaders(queue);
    effect = (await carryOver(queue, previous, source, differences)) ? "data-kept" : "data-dropped";
  } else await keepReaders(queue, previous, source);
  await queue.trx
    .updateTable("datasources")
    .set({
      version: source.version,
      definition: JSON.stringify(definition),
      layout,
      fills: JSON.stringify(source.fills),
    })
    .where("id", "=", source.id)
    .execute();
  await claimEntitySet(queue.trx, source, queue.now);
  await readdressSubscriptions(queue, odataProcess(previous), odataProcess(source));
  await options.onChange?.(queue.trx, { previous, source, effect });
  return { previous, source, effect };
}

/** New fields come last. The place of one that is gone stays empty, unless the stored lines are rewritten or dropped anyway. */
function layoutAfter({ layout }: DataSource, { fields }: Definition, { values, key }: DefinitionDifferences): string[] {
  const names = fields.map(({ name }) => name);
  const kept = layout.map((name) => (names.includes(name) ? name : emptySlot));
  const added = names.filter((name) => !layout.includes(name));
  return [...kept.filter((name) => name !== emptySlot || values.length + key.length === 0), ...added];
}

/** Lines that are older than a field keep the value that they had in it, also once the field is nullable. */
function keptFills(previous: DataSource, definition: Definition): Record<string, string> {
  const fills = DataSource.draft(previous.name, definition).columns.flatMap((column) => {
    const was = previous.findColumn(column.name);
    return was && was.fill !== column.initial && holdsSameValues(was, column) ? [[column.name, was.fill]] : [];
  });
  return Object.fromEntries(fills);
}

/** OData subscriptions are named by their address. Left behind, they would hold the queue out of their users' reach. */
async function readdressSubscriptions({ trx, datasourceId }: LockedQueue, from: string, to: string): Promise<void> {
  if (from === to) return;
  await trx
    .updateTable("subscriptions")
    .set({ process: to })
    .where((where) => where.and({ datasource_id: datasourceId, subscriber_type: odataSubscriberType, process: from }))
    .execute();
}

async function refuseIfInUse(
  queue: LockedQueue,
  source: DataSource,
  { columns, ...stored }: DefinitionDifferences,
): Promise<void> {
  const touchingData = Object.values(stored).flat();
  const obstacle = (await hasSubscriptions(queue))
    ? "has subscriptions"
    : touchingData.length > 0 && (await hasData(queue, source)) && "holds data";
  if (!obstacle) return;
  const changes = [...touchingData, ...columns];
  throw new OdpError(
    "incompatible-change",
    `${source.name} ${obstacle}, and ${changes.slice(0, 5).join(", ")}. ` +
      `A reset allows that and ends its subscriptions; its data is dropped only if it does not fit the new definition. ${overHttp("add ?reset=true.")}`,
    { changes },
  );
}

async function carryOver(
  queue: LockedQueue,
  previous: DataSource,
  source: DataSource,
  { key, values }: DefinitionDifferences,
): Promise<boolean> {
  if (key.length === 0) {
    if (values.length === 0) return true;
    await sql`savepoint conversion`.execute(queue.trx);
    if (await convertRows(queue, previous, source)) return true;
    await sql`rollback to conversion`.execute(queue.trx);
  }
  await dropStateAndQueue(queue);
  return false;
}
