import { sql } from "kysely";
import { TransferFailures } from "../error-policy.ts";
import { isStaged } from "../request-rows.ts";
import { type Booked, type Load, type LockedTarget, loadedInto, type Reshaping } from "../target.ts";
import { conflict, stacksErrors, type Transfer } from "../transfer.ts";
import { liftDependents } from "./dependents.ts";
import { runErrorStacks } from "./error-stack.ts";
import { type ForeignKey, foreignKeysOf, parentsFirst, suspendForeignKeys } from "./foreign-keys.ts";
import { Ledger } from "./ledger.ts";
import { bookNetEffect, type Links, type TableChanges } from "./net-effect.ts";
import { attempt } from "./rejections.ts";
import { withoutStandIns } from "./reshape-table.ts";
import type { Session } from "./session.ts";
import { inSavepoint } from "./session.ts";
import { Stage } from "./stage.ts";
import { TableDestination } from "./table-destination.ts";
import { TableChange, TableLoad } from "./table-load.ts";
import type { TableNames } from "./table-names.ts";
import { tableOf } from "./target-errors.ts";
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
  readonly #destinations = new Map<string, TableDestination>();

  constructor(session: Session, around: Surroundings) {
    this.#session = session;
    this.#around = around;
  }

  async destination(transfer: Transfer): Promise<TableDestination> {
    const known = this.#destinations.get(transfer.datasource);
    if (known) return known;
    const { schema, name, shownAs } = this.#around.names.of(transfer);
    const table = new TargetTable(this.#session.db, schema, name);
    for (const [other, destination] of this.#destinations) {
      if (isSameTable(destination.table, table))
        throw conflict(`${shownAs} is the table of ${other}, and takes no second DataSource.`);
    }
    const state = await new Ledger(table).state(this.#around.transfers.length > manyTables);
    const destination = new TableDestination(shownAs, table, state);
    this.#destinations.set(transfer.datasource, destination);
    return destination;
  }

  isolated<Result>(work: () => Promise<Result>): Promise<Result> {
    return inSavepoint(this.#session.db, work).catch((error) => {
      throw this.#around.explained(error);
    });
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
    await this.#each(
      changes.filter((one) => checked.has(one.destination) || !one.isUsualDelta),
      (one) => one.begin(),
    );
    const reshaped = await this.#reshape(changes, foreignKeys);
    await this.#book(loads, reshaped.foreignKeys);
    await this.#requireEmptyStacks(changes, reshaped.foreignKeys);
    await reshaped.finish();
    const loaded = [];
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

  /**
   * Alters the tables for their fields. A view or a foreign key may span several of them, so what is in the way of any
   * is dropped once, and made again when all are done. It gives the foreign keys that hold meanwhile, and `finish` for
   * when the rows are booked.
   */
  async #reshape(
    changes: TableChange[],
    given: ForeignKey[],
  ): Promise<{ foreignKeys: ForeignKey[]; finish(): Promise<void> }> {
    const { db } = this.#session;
    const reshaping = changes.filter(({ reshape }) => reshape);
    const reshapes = reshaping.map(({ reshape }) => reshape!);
    if (reshapes.length === 0) return { foreignKeys: given, finish: async () => {} };
    // The renames have changed their columns' names.
    const all = await foreignKeysOf(
      db,
      changes.map(({ table }) => table),
    );
    const having = (fate: string): ForeignKey[] =>
      all.filter((key) => reshapes.some((reshape) => reshape.fateOf(key) === fate));
    const dropped = having("dropped");
    const suspended = having("suspended").filter((key) => !dropped.includes(key));
    const obstructed = reshaping.filter(({ reshape }) => reshape!.columns.length > 0 || reshape!.needsEmptying);
    const blamed = <Result>(work: () => Promise<Result>): Promise<Result> => this.#blamedOn(obstructed, work);
    const lift =
      obstructed.length > 0 &&
      (() => liftDependents(db, reshapes, (statement) => withoutStandIns(statement, reshapes)));
    const lifted = lift ? await blamed(lift) : undefined;
    await blamed(() => suspendForeignKeys(db, dropped));
    const resume = await blamed(() => suspendForeignKeys(db, suspended));
    await this.#each(reshaping, (one) => one.alter(suspended));
    await blamed(async () => lifted?.restore());
    return {
      foreignKeys: all.filter((key) => !dropped.includes(key) && !suspended.includes(key)),
      finish: () => blamed(() => resume().then(() => lifted?.refresh())),
    };
  }

  async #book(loads: TableLoad[], foreignKeys: ForeignKey[]): Promise<void> {
    const links = this.#links(foreignKeys);
    const loadOf = (name: TableName): TableLoad | undefined => loads.find(({ table }) => isSameTable(table, name));
    const joined = foreignKeys.flatMap(({ child, parent, acts }) => {
      const [from, to] = [loadOf(child), loadOf(parent)];
      if (from && to) return [from, to];
      // A row that is referred to must not be deleted just to be inserted again.
      return to && (to.load.replace || (acts && links.isLoaded(child))) ? to : [];
    });
    const linked = parentsFirst([...new Set(joined)], foreignKeys);
    await this.#each(loads, async (one) => {
      await one.prepare();
      if (!linked.includes(one)) await one.book(this.#session.connection);
    });
    if (linked.length === 0) return;
    const reason = await this.#bookTogether(linked, links);
    if (reason === undefined) return;
    // Booking them one by one finds the rows that are at fault.
    await this.#each(linked, async (one) => {
      if (one.replacesRows) throw conflict(`The rows of ${one.load.destination.name} cannot be replaced: ${reason}.`);
      await one.book(this.#session.connection);
    });
    // A row may have been rejected only for coming before another.
    await this.#blamedOn(linked, () =>
      runErrorStacks(
        linked.map(({ destination }) => destination),
        links,
      ),
    );
  }

  /** Books the linked tables in one statement. If that is not possible, it gives the reason, or throws where no row may be left behind. */
  async #bookTogether(loads: TableLoad[], links: Links): Promise<string | undefined> {
    if (loads.some(({ addsToSums }) => addsToSums)) return "it is linked to a table of sums";
    const book = async (): Promise<void> => {
      const tables: TableChanges[] = [];
      for (const load of loads) tables.push(await load.netChanges());
      await bookNetEffect(tables, links);
    };
    return this.#blamedOn(loads, async () =>
      links.letsActionsRun ? (await attempt(this.#session.db, book))?.reason : void (await book()),
    );
  }

  /** Changes that an earlier run has left on an error stack are halves of transactions too. */
  async #requireEmptyStacks(changes: TableChange[], foreignKeys: ForeignKey[]): Promise<void> {
    const stacked: TableChange[] = [];
    for (const one of changes)
      if (!stacksErrors(one.transfer) && (await one.destination.waitingChanges()) > 0) stacked.push(one);
    if (stacked.length === 0) return;
    const destinations = parentsFirst(stacked, foreignKeys).map(({ destination }) => destination);
    await this.#blamedOn(stacked, () => runErrorStacks(destinations, this.#links(foreignKeys)));
    await this.#each(stacked, async ({ destination: { errors, name }, datasource }) => {
      const [first] = await errors.waiting(1);
      if (first)
        throw conflict(
          `${name} still rejects a row on its error stack: ${first.reason}. "odp load errors ${datasource} --table ${name}" lists them.`,
        );
    });
  }

  #links(foreignKeys: ForeignKey[]): Links {
    const { transfers, names } = this.#around;
    const isLoaded = (table: TableName): boolean =>
      transfers.some((transfer) => isSameTable(names.of(transfer), table));
    return { foreignKeys, isLoaded, letsActionsRun: transfers.some(stacksErrors) };
  }

  async #each<Change extends TableChange>(
    changes: Change[],
    work: (change: Change) => Promise<unknown>,
  ): Promise<void> {
    const failures = new TransferFailures();
    for (const one of changes) await failures.collect(one.datasource, () => this.isolated(() => work(one)));
    failures.throwIfAny();
  }

  /** For work on several tables. Its failure is that of the table which the error names, or else of the first. */
  async #blamedOn<Result>(changes: TableChange[], work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      const named = tableOf(error as Error);
      const culprit = changes.find(({ table }) => named && isSameTable(table, named)) ?? changes[0]!;
      throw new TransferFailures().add(culprit.datasource, this.#around.explained(error as Error));
    }
  }
}

function joins({ child, parent }: ForeignKey, table: TableName): boolean {
  return isSameTable(child, table) || isSameTable(parent, table);
}
