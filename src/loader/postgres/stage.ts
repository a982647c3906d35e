import { type RawBuilder, sql } from "kysely";
import type { Field } from "../../core/types/field.ts";
import { type Progress, unread } from "../request-rows.ts";
import type { Load } from "../target.ts";
import { createTable } from "./create-table.ts";
import { Ledger } from "./ledger.ts";
import { attempt } from "./rejections.ts";
import type { Session } from "./session.ts";
import { storedFields, type TableColumn } from "./table-columns.ts";
import type { TableDestination } from "./table-destination.ts";
import { TargetTable } from "./target-table.ts";
import { copierInto, textRows } from "./text-rows.ts";

/** Kept as the stage's comment, so it is committed with the rows and goes when they do. */
interface StageRecord extends Progress {
  identity: string;
  /** A row was rejected, so the init must be booked row by row. */
  isGivenUp?: boolean;
}

/**
 * The rows of a large init, copied beside their table with a commit for each package. Where there is no table yet, the
 * stage becomes it. Otherwise it holds the values as text, for the table to take them in one statement. So it does where
 * a publication takes every table, whose subscribers would halt at the stage's rows. There it is unlogged.
 */
export class Stage {
  readonly becomesTable: boolean;
  readonly #load: Load<TableDestination>;
  readonly #isUnlogged: boolean;
  readonly #identity: string;
  readonly #fields: Field[];
  #record: StageRecord | undefined;

  /** Gives nothing where the loader may make no table. */
  static async of(load: Load<TableDestination>): Promise<Stage | undefined> {
    const { table } = load.destination;
    if (!(await table.holds(sql`has_schema_privilege(${table.schema}, 'create')`))) return undefined;
    const isPublished = await table.holds(sql`
      exists (select from pg_publication where puballtables)
      or exists (select from pg_publication_namespace where pnnspid = to_regnamespace(quote_ident(${table.schema})))`);
    const stage = new Stage(load, !isPublished && !(await table.exists()), isPublished);
    stage.#record = await stage.#readRecord(table);
    return stage;
  }

  private constructor(load: Load<TableDestination>, becomesTable: boolean, isUnlogged: boolean) {
    [this.#load, this.becomesTable, this.#isUnlogged] = [load, becomesTable, isUnlogged];
    this.#identity = `${load.rows.identity} ${becomesTable}`;
    this.#fields = storedFields(load.rows.fields, load.binding.rowIds);
  }

  get status(): "incomplete" | "complete" | "given-up" {
    if (this.#record?.isGivenUp) return "given-up";
    return this.#record?.packages === this.#load.rows.request.packages ? "complete" : "incomplete";
  }

  /** Goes on where the stage is. It stops early if another loader has taken over. */
  async fill(session: Session): Promise<void> {
    const { destination, rows, binding } = this.#load;
    const table = new TargetTable(session.db, destination.table.schema, destination.table.name);
    const stage = table.stage;
    let done: Progress | undefined = await this.#readRecord(table);
    if (!done) {
      const isOvertaken = (await new Ledger(table).state()).last?.id === rows.request.id;
      if (isOvertaken || (this.becomesTable && (await table.exists()))) return;
      await this.#create(table);
      done = unread;
    }
    const note = (record: Omit<StageRecord, "identity">): Promise<unknown> =>
      sql`comment on table ${stage.id} is ${sql.lit(JSON.stringify({ ...record, identity: this.#identity }))}`.execute(
        session.db,
      );
    const copy = await copierInto(stage, session.connection, rows, binding);
    for await (const batch of rows.batches("csv", done)) {
      const rejection = await attempt(session.db, () => copy(batch));
      if (rejection) return void (await note({ ...done, isGivenUp: true }));
      if (!batch.done) continue;
      done = batch.done;
      await note(done);
      await session.commitAndGoOn();
      if ((await this.#readRecord(table))?.packages !== done.packages) return;
    }
  }

  async becomeTable(): Promise<void> {
    const { table } = this.#load.destination;
    await table.stage.alter([sql`rename to ${sql.id(table.name)}`]);
    await sql`comment on table ${table.id} is null`.execute(table.db);
  }

  /** Its rows, as `incomingRows` would give them. */
  rows(columns: TableColumn[]): RawBuilder<unknown> {
    return textRows(this.#load.destination.table.stage, columns);
  }

  async #create(table: TargetTable): Promise<void> {
    const stage = table.stage;
    await stage.drop();
    if (!this.becomesTable) {
      await createTable(stage, this.#fields, () => "text");
      return stage.alter(this.#isUnlogged ? [sql`set unlogged`] : []);
    }
    // Postgres names a table's constraints after the name that it was made under.
    await createTable(table, this.#fields);
    await table.alter([sql`rename to ${sql.id(stage.name)}`]);
  }

  async #readRecord(table: TargetTable): Promise<StageRecord | undefined> {
    const { rows } = await sql<{ record: StageRecord | null }>`
      select obj_description(${table.stage.oid}, 'pg_class')::json as record`.execute(table.db);
    const { record } = rows[0]!;
    // A crash empties an unlogged table, and keeps its comment.
    const counts = record?.identity === this.#identity && (record.rows === 0 || (await table.stage.hasRows()));
    return counts ? record : undefined;
  }
}
