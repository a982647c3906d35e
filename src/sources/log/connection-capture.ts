import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import type { DataSource } from "../../core/model/datasource.ts";
import { pollingPauses } from "../abortable.ts";
import type { SourceConnection } from "../connections/source-session.ts";
import type { Sources } from "../sources.ts";
import { Wakeup } from "./capture-context.ts";
import { type CaptureRow, findCapture, noteCapture } from "./capture-store.ts";
import { runCapture } from "./run-capture.ts";
import { soundStates } from "./tables/table-state.ts";
import type { TableStatus } from "./tables/table-store.ts";
import { readTableStatuses } from "./tables/table-store.ts";

const known = new WeakMap<SourceConnection, ConnectionCapture>();

interface Answer {
  /** The number that the question had. */
  ticket: number;
  /** Why the log cannot be read. */
  error: CaptureRow["error"];
}

/** What every instance can do about a connection's capture, whichever of them runs it. */
export class ConnectionCapture {
  readonly #sources: Sources;
  readonly #connection: SourceConnection;
  readonly #name: string;
  readonly #wakeup = new Wakeup();
  readonly #asks = new SharedCall((ids) => this.#ask(ids));
  readonly #looks = new SharedCall(async (ids) => {
    const db = this.#sources.db.sql;
    return { tables: await readTableStatuses(db, ids), error: (await findCapture(db, this.#name))?.error };
  });

  private constructor(sources: Sources, connection: SourceConnection) {
    this.#sources = sources;
    this.#connection = connection;
    this.#name = connection.name.toLowerCase();
  }

  static async of(sources: Sources, name: string): Promise<ConnectionCapture> {
    const connection = await sources.connections.get(name);
    if (!known.has(connection)) known.set(connection, new ConnectionCapture(sources, connection));
    return known.get(connection)!;
  }

  /** Makes sure that some instance captures the connection. */
  async ensure(): Promise<void> {
    await noteCapture(this.#sources.db.sql, this.#name, this.#sources.ephemeral);
    this.offer();
  }

  /** Captures here, unless another instance does. */
  offer(): void {
    const sources = this.#sources;
    void sources.background.start(`log ${this.#name}`, ({ signal }) =>
      runCapture(sources, this.#connection, this.#wakeup, signal),
    );
  }

  /**
   * Waits until the capture has seen the present definitions and stored the log as far as the source has committed, or has
   * failed. Gives nothing if it has removed itself. Those of the given DataSources that the log does not cover are then
   * being compared, and those that have failed are being tried again.
   */
  ask(datasourceIds: number[]): Promise<Answer | undefined> {
    return this.#asks.join(datasourceIds);
  }

  /** How a table is doing now, and why the log cannot be read, if so. */
  async statusOf({ id }: DataSource): Promise<{ table: TableStatus | undefined; error: Answer["error"] | undefined }> {
    const { tables, error } = await this.#looks.join([id]);
    return { table: tables.get(id), error };
  }

  async #ask(datasourceIds: number[]): Promise<Answer | undefined> {
    const { db, background } = this.#sources;
    const { rows } = await sql<{ slot: string; asked: number }>`
      with capture as (update odp.log_captures set asked = asked + 1 where connection = ${this.#name} returning slot, asked),
      tables as (
        update odp.log_tables set asked = capture.asked from capture
        where datasource_id = any(${datasourceIds}) and (coverage <> 'all' or state ->> 'name' <> all(${soundStates})))
      select * from capture`.execute(db.sql);
    const [ticket] = rows;
    if (!ticket) return undefined;
    this.offer();
    this.#wakeup.request();
    for (const pauses = pollingPauses(); ; ) {
      await setTimeout(pauses.next().value);
      background.signal.throwIfAborted();
      const capture = await findCapture(db.sql, this.#name);
      if (capture?.slot !== ticket.slot) return undefined;
      if (capture.answered >= ticket.asked) return { ticket: ticket.asked, error: capture.error };
    }
  }
}

/** A call for some DataSources. Callers who come while it runs share the next, so a request on many tables makes few. */
class SharedCall<Result> {
  readonly #call: (datasourceIds: number[]) => Promise<Result>;
  #running: Promise<unknown> = Promise.resolve();
  #next: { ids: Set<number>; result: Promise<Result> } | undefined;

  constructor(call: (datasourceIds: number[]) => Promise<Result>) {
    this.#call = call;
  }

  join(datasourceIds: number[]): Promise<Result> {
    if (!this.#next) {
      const ids = new Set<number>();
      const result = this.#running.then(() => {
        this.#next = undefined;
        return this.#call([...ids]);
      });
      this.#next = { ids, result };
      this.#running = result.catch(() => {});
    }
    for (const id of datasourceIds) this.#next.ids.add(id);
    return this.#next.result;
  }
}
