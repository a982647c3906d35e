import { sql } from "kysely";
import type { Column } from "../../../core/model/datasource.ts";
import { deletionOf } from "../../../core/model/posting.ts";
import { detached, unescapeText } from "../../../core/types/line.ts";
import { typeOf } from "../../../core/types/registry.ts";
import { keysAfter } from "../../../store/queue/read-state.ts";
import { takeSlot, untilAborted } from "../../abortable.ts";
import { sqlStateOf } from "../../connections/source-session.ts";
import { type Fragment, literal } from "../../table/column-sql.ts";
import type { CaptureContext } from "../capture-context.ts";
import { failpoint } from "../failpoints.ts";
import type { CapturedTable } from "../tables/captured-table.ts";
import { type Step, stepsOf, withSteps } from "../tables/table-state.ts";
import { Chunk, type ChunkContent } from "./chunk.ts";
import { ChunkQuery, columnList, encodeRows } from "./chunk-query.ts";
import { advance, ChunkWriter, nextRereads, removeRereads } from "./read-progress.ts";

type KeyStep = Extract<Step, { do: "scan" | "sweep" | "reread" }>;

interface Found extends ChunkContent {
  /** How many rows or keys were looked at. */
  count: number;
  /** Where the step goes on, unless this was its last chunk. */
  next: KeyStep | undefined;
}

/** The classes of errors for a value that a type or a domain cannot hold. */
const refusedValue = /^2[23]/;

/** Takes a step of a read through to its end, chunk by chunk. Each commit stores how far it has come. */
export async function readByKey(context: CaptureContext, table: CapturedTable, step: KeyStep): Promise<void> {
  try {
    await new KeyRead(context, table).run(step);
  } catch (error) {
    if (step.do !== "sweep" || !refusedValue.test(String(sqlStateOf(error)))) throw error;
    // A stored key cannot be looked up, since its column has a narrower type now or its label was renamed.
    const steps: Step[] = [{ do: "snapshot" }, ...stepsOf(table.state)];
    await table.save(context, async () => ({ state: withSteps(table.state, steps) }));
  }
}

interface OpenChunk extends Found {
  chunk: Chunk;
  close(): void;
}

class KeyRead {
  readonly #context: CaptureContext;
  readonly #table: CapturedTable;
  readonly #query: ChunkQuery;
  readonly #writer: ChunkWriter;
  #rowsRead: number;

  constructor(context: CaptureContext, table: CapturedTable) {
    this.#context = context;
    this.#table = table;
    this.#query = new ChunkQuery(context, table);
    this.#writer = new ChunkWriter(table);
    this.#rowsRead = table.stored.rows_read;
  }

  async run(first: KeyStep): Promise<void> {
    for await (const chunk of this.#query.chunks(first, (step) => this.#open(step))) {
      await this.#write(first, chunk);
      await failpoint("chunk-written", this.#table.source);
    }
  }

  async #open(step: KeyStep): Promise<OpenChunk> {
    const { chunks } = this.#table;
    for (;;) {
      const leave = await takeSlot(this.#context.chunks, this.#context.signal);
      const close = (): void => {
        if (chunk) chunks.delete(chunk);
        leave();
      };
      let chunk: Chunk | undefined;
      try {
        const reading = (await this.#prepare(step))();
        chunk = new Chunk(reading);
        chunks.add(chunk);
        const found = await reading;
        if (found) return { ...found, chunk, close };
        close();
      } catch (error) {
        close();
        throw error;
      }
    }
  }

  async #write(step: KeyStep, { chunk, position, count, next }: OpenChunk): Promise<void> {
    const [context, table] = [this.#context, this.#table];
    const { source } = table;
    await untilAborted(failpoint("chunk-read", source), context.signal);
    await context.stored.reach(position, context.signal);
    await table.save(context, async (queue) => {
      const postings = chunk.remaining();
      const found = postings.length > 0 && table.noting(await this.#writer.write(queue, postings));
      const later = stepsOf(table.state).slice(1);
      if (step.do === "reread") {
        const keys = postings.map(({ key }) => key);
        await removeRereads(queue.trx, source, keys);
        return { state: await advance(queue.trx, table, [step, ...later]) };
      }
      const state = await advance(queue.trx, table, next ? [next, ...later] : later);
      if (step.do === "sweep") return { ...found, state };
      return { ...found, state, rows_read: table.stored.rows_read + count, ...(!next && { compared_at: queue.now }) };
    });
  }

  /**
   * Gets the keys that the next chunk is to look up, and returns the query for it. The log waits for that query, so
   * it must not need a connection to the service's database.
   */
  async #prepare(step: KeyStep): Promise<() => Promise<Found | undefined>> {
    if (step.do === "scan") return () => this.#scan(step.after);
    const { source, description } = this.#table;
    const db = this.#context.sources.db.sql;
    const { limit } = this.#query;
    if (step.do === "reread") {
      const rereads = await nextRereads(db, source, limit);
      const values = [...rereads.values()].map((text) => text.split("\t").map(unescapeText));
      return () => this.#lookUp([...rereads.keys()], values, source.transferred);
    }
    const keys = await db.transaction().execute((trx) => keysAfter(trx, source.id, step.after, limit));
    const places = description.index.map(({ slot }) => source.keyColumns.indexOf(source.slots[slot]!));
    const prefixes = places.map((place) => typeOf(source.keyColumns[place]!).postgres.inputPrefix);
    const values = keys.map((key) => {
      const stored = key.split("\t");
      return places.map((place, at) => prefixes[at] + unescapeText(stored[place]!));
    });
    const next = keys.length === limit ? { ...step, after: keys.at(-1)! } : undefined;
    return async () => {
      const found = await this.#lookUp(keys, values, source.keyColumns);
      return found && { ...found, next, postings: found.postings.filter(({ action }) => action === "delete") };
    };
  }

  async #scan(after: string[] | null): Promise<Found | undefined> {
    const { source, description } = this.#table;
    const { index, relation } = description;
    const { limit } = this.#query;
    const cursor = after && sql.join(index.map(({ base }, at) => sql`${literal(after[at]!)}::${sql.raw(base.name)}`));
    const where = cursor ? sql`where (${this.#key}) > (${cursor})` : sql``;
    const from = sql`${relation.from} as source ${where} order by ${this.#key} limit ${sql.lit(limit)}`;
    const read = await this.#query.read({ from, columns: source.transferred, place: this.#place });
    if (!read) return undefined;
    const { rows, shows, position } = read;
    const postings = encodeRows(this.#table, source.transferred, rows, this.#rowsRead);
    this.#rowsRead += rows.length;
    const last = rows.length === limit ? rows.at(-1)!.split("\t") : undefined;
    const next = last && ({ do: "scan", after: index.map(({ slot }) => detached(unescapeText(last[slot]!))) } as const);
    return { postings, shows, position, count: rows.length, next };
  }

  /** Gives the rows that the table has for these values of its index, and a delete for each key that is not among them. */
  async #lookUp(keys: string[], values: string[][], columns: Column[]): Promise<Found | undefined> {
    const { description } = this.#table;
    const { index, relation } = description;
    const given = index.map(({ base }, at) => sql`(given ->> ${sql.lit(at)})::${sql.raw(base.name)}`);
    // The subquery makes it one index lookup for each key, whatever the statistics say.
    const from = sql`json_array_elements(${literal(JSON.stringify(values))}) as keys (given),
      lateral (select ${columnList(description)} from ${relation.from} as source where (${this.#key}) = (${sql.join(given)}) offset 0) as source`;
    const read = await this.#query.read({ from, columns, place: this.#place });
    if (!read) return undefined;
    const postings = encodeRows(this.#table, columns, read.rows, 0);
    const present = new Set(postings.map(({ key }) => key));
    for (const key of keys) if (!present.has(key)) postings.push(deletionOf(key));
    return { postings, shows: read.shows, position: read.position, count: keys.length, next: undefined };
  }

  get #key(): Fragment {
    return sql.join(this.#table.description.index.map(({ name }) => sql.id("source", name)));
  }

  get #place(): Fragment {
    return sql`row(${this.#key})`;
  }
}
