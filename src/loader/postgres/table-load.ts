import { type RawBuilder, sql } from "kysely";
import type pg from "pg";
import { sameJson } from "../../core/model/definition.ts";
import { OdpError } from "../../core/model/errors.ts";
import { hasRowIds, rowIdName } from "../../core/model/source-settings.ts";
import type { Field } from "../../core/types/field.ts";
import type { DeliveredChange } from "../booking/delivered-change.ts";
import { ReplacedRows } from "../booking/replaced-rows.ts";
import type { LoadedRequest } from "../request-rows.ts";
import type { Binding, Load, Reshaping } from "../target.ts";
import { defaultMaxErrors, stacksErrors, type Transfer } from "../transfer.ts";
import { copyBatch } from "./copy-snapshot.ts";
import { coveredRows } from "./covered-rows.ts";
import { addKey, createTable, ensureReplicaIdentity } from "./create-table.ts";
import { runErrorStacks } from "./error-stack.ts";
import type { ForeignKey } from "./foreign-keys.ts";
import { beginHistory, bookDifferences, hasHistory, refuseOwnColumns, scrambleRowIds } from "./history.ts";
import { bookNetEffect, type TableChanges } from "./net-effect.ts";
import { attempt, bookChanges, bookOrReject, type Stopped } from "./rejections.ts";
import { TableReshape } from "./reshape-table.ts";
import type { Stage } from "./stage.ts";
import type { Statements } from "./statements.ts";
import { storedFields } from "./table-columns.ts";
import type { TableDestination } from "./table-destination.ts";
import { explainedAs } from "./target-errors.ts";
import type { TargetTable } from "./target-table.ts";
import { withTextRows } from "./text-rows.ts";

/** A table that a round adapts to its fields: `begin`, and then `alter` if it has a `reshape`. */
export class TableChange {
  readonly destination: TableDestination;
  readonly table: TargetTable;
  readonly transfer: Transfer;
  readonly datasource: string;
  reshape: TableReshape | undefined;
  protected readonly given: Reshaping<TableDestination>;
  /** None of the table's rows needs to stay. */
  protected readonly replacesAll: boolean;

  constructor(given: Reshaping<TableDestination>, replacesAll: boolean) {
    [this.given, this.destination, this.transfer, this.replacesAll] = [
      given,
      given.destination,
      given.transfer,
      replacesAll,
    ];
    [this.table, this.datasource] = [given.destination.table, given.transfer.datasource];
  }

  get isUsualDelta(): boolean {
    return false;
  }

  async begin(binding: Pick<Binding, "update" | "rowIds"> = this.destination.binding!): Promise<void> {
    await ensureReplicaIdentity(this.table);
    this.reshape = TableReshape.of(this.given, binding, this.replacesAll);
    await this.reshape?.begin();
  }

  /** `suspended` are the foreign keys that were dropped for it, and will be added again. */
  async alter(suspended: ForeignKey[]): Promise<void> {
    const { destination, table, reshape } = this;
    if (reshape!.needsEmptying) await sql`delete from ${table.id}`.execute(table.db);
    await reshape!.finish(suspended);
    if (reshape!.excluded.length > 0) await this.#forget(reshape!.excluded);
    if (!destination.binding) return;
    destination.binding = { ...destination.binding, fields: reshape!.fields };
    await destination.records.bind(destination.binding);
  }

  /** A row's id is a digest of its values, from which an excluded one might be guessed. So it goes too. */
  async #forget(excluded: string[]): Promise<void> {
    const { errors, binding } = this.destination;
    const hasIds = hasRowIds(this.given.source);
    await errors.forget(hasIds ? [...excluded, rowIdName] : excluded);
    if (hasIds && binding!.update === "history") await scrambleRowIds(this.table);
  }
}

/** One request on its way into one table. Once that is altered: `prepare`, then `book` or `netChanges`, then `record`. */
export class TableLoad extends TableChange {
  readonly load: Load<TableDestination>;
  /** Only for a large init. */
  readonly stage: Stage | undefined;
  #statements!: Statements;
  #lacksKey = false;
  /** The table is to keep a history, and has yet to get the columns for that. Until then it is loaded like any other. */
  #lacksHistory = false;
  /** A condition on the rows that this load replaces, while they are not yet deleted. */
  #replaced: RawBuilder<unknown> | undefined;
  readonly #selected: ReplacedRows | undefined;

  constructor(load: Load<TableDestination>, stage: Stage | undefined) {
    const { destination, transfer, rows, replace } = load;
    const selected = replace ? ReplacedRows.of(rows.source, rows.request) : undefined;
    super({ destination, transfer, source: rows.source, fields: rows.fields }, replace && !selected);
    [this.load, this.stage, this.#selected] = [load, stage, selected];
    rows.isStamped = this.keepsHistory;
  }

  override get isUsualDelta(): boolean {
    const { destination, rows } = this.load;
    return (
      rows.request.mode === "delta" &&
      destination.last !== undefined &&
      sameJson(rows.fields, destination.binding!.fields)
    );
  }

  get keepsHistory(): boolean {
    return this.load.binding.update === "history";
  }

  override async begin(): Promise<void> {
    const { destination, table } = this;
    if (this.keepsHistory) refuseOwnColumns(this.load.rows.fields);
    this.#lacksHistory = this.keepsHistory && (this.replacesAll || !destination.last) && !(await hasHistory(table));
    if (this.replacesAll) await destination.records.forgetRequests();
    this.#lacksKey = !destination.last && !(await table.exists());
    if (!this.#lacksKey) await super.begin(this.load.binding);
    else if (this.#completeStage?.becomesTable) await this.#completeStage.becomeTable();
    else await createTable(table, this.#storedFields);
  }

  async prepare(): Promise<void> {
    const { destination, rows, binding } = this.load;
    const selected = this.#selected;
    const update = this.#lacksHistory ? "overwrite" : binding.update;
    destination.binding = { ...binding, update, fields: (!this.replacesAll && this.reshape?.fields) || rows.fields };
    this.#statements = await destination.statements(rows.fields, destination.binding);
    if (rows.request.mode === "delta") await this.beginHistory();
    if (this.replacesAll && !this.#lacksKey && (await this.table.hasRows())) this.#replaced = sql`true`;
    if (!selected) return;
    this.#replaced = await coveredRows(this.#statements, selected);
    await destination.errors.discardWhere(({ row }) => selected.covers((field) => row[field]));
  }

  /** Does nothing unless the table has yet to become a history. The rows that it has then are the first versions. */
  async beginHistory(): Promise<void> {
    if (!this.#lacksHistory) return;
    const { destination, rows, transfer } = this.load;
    const { mode, from, to, lowerTsn } = rows.request;
    await beginHistory(this.#statements, { position: mode === "delta" ? from : to, tsn: lowerTsn }, transfer.keyOrder);
    [this.#lacksHistory, this.#lacksKey] = [false, false];
    destination.binding = { ...destination.binding!, update: "history" };
    this.#statements = await destination.statements(rows.fields, destination.binding);
  }

  get replacesRows(): boolean {
    return this.#replaced !== undefined;
  }

  get addsToSums(): boolean {
    return this.load.binding.update === "sum" && this.load.rows.request.mode === "delta";
  }

  /** Books the rows into this table alone, in the quickest way that it takes. Those that it rejects go to the error stack, or fail it. */
  async book(connection: pg.ClientBase): Promise<void> {
    const { destination, rows, transfer } = this.load;
    const { table, errors } = destination;
    const { mode, packages } = rows.request;
    const { method } = this.#statements.rules;
    if (method === "history" && mode === "init")
      return this.#bookDifferences(connection).catch(explainedAs(`${destination.name} rejects a row`));
    const blocked = await errors.blockedKeys();
    await this.#deleteReplaced();
    const finishCopy = async (): Promise<void> => (this.#lacksHistory ? undefined : this.#addKey());
    if (this.#completeStage?.becomesTable) return finishCopy();
    const fillsEmptyTable = mode !== "delta" && blocked.size === 0 && !(await table.hasRows());
    if (fillsEmptyTable && !(await attempt(table.db, () => this.#copy(connection).then(finishCopy)))) return;
    await this.#addKey();

    const inBatches = async (): Promise<void> => {
      for await (const changes of this.#unblocked(blocked)) await bookChanges(this.#statements, changes);
    };
    const atOnce =
      method === "history" ? inBatches : async (): Promise<void> => bookNetEffect([await this.netChanges()]);
    // Each batch would search the whole of a table without a key.
    const first = method === "count" && packages > 1 ? atOnce : inBatches;
    const rejection = await attempt(table.db, first);
    if (!rejection) return;
    if (!stacksErrors(transfer)) return atOnce().catch(explainedAs(`${destination.name} rejects a row`));
    if (rejection.clash && first === inBatches && !this.addsToSums && !(await attempt(table.db, atOnce))) return;
    if (await this.#bookOrReject(blocked)) await runErrorStacks([destination]);
  }

  /** The rows, to be booked in one statement with those of other tables. */
  async netChanges(): Promise<TableChanges> {
    const statements = this.#statements;
    const staged = this.#completeStage && { creates: this.#completeStage.rows(statements.columns) };
    return {
      statements,
      changes: staged ?? this.#unblocked(await this.destination.errors.blockedKeys()),
      replaced: this.#replaced,
    };
  }

  async record(): Promise<LoadedRequest> {
    const { destination, rows } = this.load;
    if (rows.request.mode === "init") await destination.discardStage();
    const loaded = rows.ledgerEntry(await destination.errors.count(rows.request.id));
    await destination.records.add(loaded, destination.binding!);
    return loaded;
  }

  get #completeStage(): Stage | undefined {
    return this.stage?.status === "complete" ? this.stage : undefined;
  }

  get #storedFields(): Field[] {
    return storedFields(this.load.rows.fields, this.load.binding.rowIds);
  }

  /** A table that the loader makes gets its key after its rows, since an index is built much faster that way. */
  async #addKey(): Promise<void> {
    if (this.#lacksKey) await addKey(this.table, this.#storedFields, this.transfer.keyOrder);
  }

  async #bookDifferences(connection: pg.ClientBase): Promise<void> {
    const [statements, { load, reshape }, stage] = [this.#statements, this, this.#completeStage];
    const book = async (incoming: RawBuilder<unknown>): Promise<void> =>
      bookDifferences(
        statements,
        incoming,
        await load.rows.firstStamp(),
        reshape?.isRekeyed ? this.transfer : undefined,
      );
    await (stage ? book(stage.rows(statements.columns)) : withTextRows(statements, connection, load, book));
  }

  async #copy(connection: pg.ClientBase): Promise<void> {
    const [statements, { rows }, stage] = [this.#statements, this.load, this.#completeStage];
    if (stage) await statements.insertFrom(stage.rows(statements.columns)).execute(this.table.db);
    else for await (const batch of rows.batches("csv")) await copyBatch(connection, statements, rows, batch);
  }

  /** Uses DELETE rather than TRUNCATE, so that readers see the old rows until the new ones are committed. */
  async #deleteReplaced(): Promise<void> {
    const { id, db } = this.table;
    if (this.#replaced) await sql`delete from ${id} as stored where ${this.#replaced}`.execute(db);
    this.#replaced = undefined;
  }

  /** Tells whether a row was rejected for the sake of another. */
  async #bookOrReject(blocked: Set<string>): Promise<boolean> {
    const { destination, rows, transfer } = this.load;
    const { maxErrors = defaultMaxErrors } = transfer;
    let [rejected, hasClash] = [0, false];
    for await (const changes of rows.changes()) {
      const stopped: Stopped[] = [];
      for await (const one of bookOrReject(this.#statements, changes, blocked)) {
        stopped.push(one);
        hasClash ||= one.clash === "unique";
        if (one.reason === null || ++rejected <= maxErrors) continue;
        throw new OdpError(
          "invalid-rows",
          `${destination.name} rejects more than ${maxErrors} rows of request ${rows.request.id}, so none was loaded. ` +
            `The last one: ${one.reason}. Mend the table, or raise --max-errors.`,
        );
      }
      await destination.errors.push(rows.request.id, stopped, this.#statements.rules);
    }
    return hasClash;
  }

  /** Puts the changes to blocked keys on the error stack, and yields the others. */
  async *#unblocked(blocked: Set<string>): AsyncGenerator<DeliveredChange[]> {
    const { destination, rows } = this.load;
    const { rules } = this.#statements;
    const waits = (change: DeliveredChange): boolean => blocked.has(rules.keyOf(change)!);
    for await (const changes of rows.changes()) {
      const stopped = blocked.size > 0 ? changes.filter(waits).map((change) => ({ change, reason: null })) : [];
      await destination.errors.push(rows.request.id, stopped, rules);
      yield stopped.length > 0 ? changes.filter((change) => !waits(change)) : changes;
    }
  }
}
