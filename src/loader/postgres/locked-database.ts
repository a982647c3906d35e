import { sql } from "kysely";
import { TransferFailures } from "../error-policy.ts";
import { isStaged } from "../request-rows.ts";
import { type Booked, type Load, type Loaded, type LockedTarget, loadedInto, type Reshaping } from "../target.ts";
import { conflict, stacksErrors, type Transfer } from "../transfer.ts";
import { alterTables } from "./alter-tables.ts";
import { bookTables, requireEmptyStacks } from "./book-tables.ts";
import type { Links } from "./foreign-key-actions.ts";
import { type ForeignKey, foreignKeysOf } from "./foreign-keys.ts";
import { Ledger } from "./ledger.ts";
import type { Session } from "./session.ts";
import { Stage } from "./stage.ts";
import { TableDestination } from "./table-destination.ts";
import { TableChange, TableLoad } from "./table-load.ts";
import type { TableNames } from "./table-names.ts";
import { TableWork } from "./table-work.ts";
import { isSameTable, type TableName, TargetTable } from "./target-table.ts";

export interface Surroundings {
  /** Those whose tables are locked. */
  transfers: Transfer[];
  names: TableNames;
  explained(error: Error): Error;
  fill(stage: Stage, table: TableName, signal: AbortSignal | undefined): Promise<void>;
}

const mostPrefetched = 16;
/** Beyond this many tables, a round takes care not to fill the target's lock table. */
const manyTables = 20;
/** A table takes a lock for itself, for each index, and for its large values. Other sessions need some too. */
const lockRoomPerTable = 25;

/** The one transaction in which a round changes all of its tables. */
export class LockedDatabase implements LockedTarget<TableDestination> {
  readonly #session: Session;
  readonly #around: Surroundings;
  readonly #work: TableWork;
  readonly #destinations = new Map<string, TableDestination>();

  constructor(session: Session, around: Surroundings) {
    this.#session = session;
    this.#around = around;
    this.#work = new TableWork(session, around.explained);
  }

  async destination(transfer: Transfer): Promise<TableDestination> {
    const known = this.#destinations.get(transfer.datasource);
    if (known) return known;
    const { schema, name, shownAs } = this.#around.names.of(transfer);
    const table = new TargetTable(this.#session.db, schema, name);
    // Mirrored tables know their rivals, and so can tell which of them came first.
    const other = !transfer.mirrors && [...this.#destinations].find(([, known]) => isSameTable(known.table, table));
    if (other) throw conflict(`${shownAs} is the table of ${other[0]}, and takes no second DataSource.`);
    const state = await new Ledger(table).state(this.#around.transfers.length > manyTables);
    const destination = new TableDestination(shownAs, table, state);
    this.#destinations.set(transfer.datasource, destination);
    return destination;
  }

  isolated<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#work.isolated(work);
  }

  async load(given: Load<TableDestination>[], reshapings: Reshaping<TableDestination>[]): Promise<Booked> {
    if (given.length + reshapings.length === 0) return { loaded: [], isComplete: true };
    const all: TableLoad[] = [];
    for (const load of given)
      all.push(new TableLoad(load, isStaged(load.rows.request) ? await Stage.of(load) : undefined));
    const unstaged = all.filter(({ stage }) => stage?.status === "incomplete");
    if (unstaged.length > 0) return { loaded: [], isComplete: false, stage: (signal) => this.#fill(unstaged, signal) };

    const tables = [...given, ...reshapings].map(({ destination }) => destination.table);
    const foreignKeys = await foreignKeysOf(this.#session.db, tables);
    const loads = await this.#withinLockRoom(all, foreignKeys);
    for (const { load } of loads.slice(0, mostPrefetched)) load.rows.prefetch();
    const idle = reshapings.filter(({ destination }) => !loads.some((one) => one.destination === destination));
    const changes = [...loads, ...idle.map((reshaping) => new TableChange(reshaping, false))];
    // The usual delta finds its table as it needs it.
    const checked = new Set(reshapings.map(({ destination }) => destination));
    await this.#work.each(
      changes.filter((one) => checked.has(one.destination) || !one.isUsualDelta),
      (one) => one.begin(),
    );
    const altered = await alterTables(this.#work, changes, foreignKeys);
    const links = this.#links(altered.foreignKeys);
    await bookTables(this.#work, loads, links);
    await requireEmptyStacks(this.#work, changes, links);
    await altered.finish();
    const loaded: Loaded[] = [];
    for (const one of loads) loaded.push(loadedInto(one.load, await one.record()));
    return { loaded, isComplete: loads.length === all.length };
  }

  async #fill(loads: TableLoad[], signal: AbortSignal | undefined): Promise<void> {
    const failures = new TransferFailures();
    for (const { stage, table, datasource } of loads)
      await failures.collect(datasource, () => this.#around.fill(stage!, table, signal));
    failures.throwIfAny();
  }

  /** Tables that were never loaded, and that no foreign key joins, may come in a later commit. */
  async #withinLockRoom(loads: TableLoad[], foreignKeys: ForeignKey[]): Promise<TableLoad[]> {
    const mayWait = ({ load, table }: TableLoad): boolean =>
      !load.destination.last && load.rows.request.mode === "init" && !foreignKeys.some((key) => joins(key, table));
    const newTables = loads.filter(mayWait);
    if (newTables.length <= manyTables) return loads;
    const { rows } = await sql<{ locks: number }>`
      select current_setting('max_locks_per_transaction')::integer * current_setting('max_connections')::integer as locks`.execute(
      this.#session.db,
    );
    const later = new Set(newTables.slice(Math.max(rows[0]!.locks / lockRoomPerTable, manyTables)));
    return loads.filter((one) => !later.has(one));
  }

  #links(foreignKeys: ForeignKey[]): Links {
    const { transfers, names } = this.#around;
    const isLoaded = (table: TableName): boolean =>
      transfers.some((transfer) => isSameTable(names.of(transfer), table));
    return { foreignKeys, isLoaded, letsActionsRun: transfers.some(stacksErrors) };
  }
}

function joins({ child, parent }: ForeignKey, table: TableName): boolean {
  return isSameTable(child, table) || isSameTable(parent, table);
}
