import { hash } from "node:crypto";
import { Readable } from "node:stream";
import { ConnectionError, type DataSource, type OdpClient, type Request, type RowPositions } from "../client/client.ts";
import { asConnectionError } from "../client/errors.ts";
import { OdpError } from "../core/model/errors.ts";
import type { Field } from "../core/types/field.ts";
import { isNullable } from "../core/types/registry.ts";
import { type DeliveredChange, pairImages, type Stamp, type Values } from "./booking/delivered-change.ts";
import { csvValues, type RowBatch, rowBatches, type TextFormat } from "./row-batches.ts";
import type { RunOptions } from "./transfer.ts";

/** An entry of a destination's ledger. It is committed together with the request's rows. */
export interface LoadedRequest extends Pick<Request, "id" | "mode" | "from" | "to" | "upperTsn" | "createdAt"> {
  rows: number;
  /** Rows at the request's start that the table had already. They lie before `from` and are not among `rows`. */
  skipped: number;
  /** Changes that went to the error stack. */
  stacked: number;
  loadedAt: string;
}

/**
 * For a request whose first rows the destination has already: the destination's position, and how many rows to skip.
 */
export interface Overlap {
  from: number;
  skipped: number;
}

/** How much of a request has been read. */
export interface Progress {
  packages: number;
  rows: number;
}

/** `offset` is the number of the request's rows that come before this batch. One that ends a package has `done`. */
export type PlacedBatch = RowBatch & { offset: number; done?: Progress };

export const unread: Progress = { packages: 0, rows: 0 };

/** An init of several packages is first copied to where no reader sees it, so that it can go on after a break. */
export function isStaged({ mode, packages }: Request): boolean {
  return mode === "init" && packages > 1;
}

const fetchesOfCutPackage = 5;
const mostPrefetchedBytes = 512 * 1024;

/** The rows of a request that a destination lacks. They can be read more than once, since a request never changes. */
export class RequestRows {
  readonly request: Request;
  readonly source: DataSource;
  readonly fields: Field[];
  /** Whether `changes` gives each change its stamp. */
  isStamped = false;
  readonly #client: OdpClient;
  readonly #options: RunOptions;
  readonly #overlap: Overlap;
  #prefetched: Promise<DeliveredChange[][]> | undefined;

  constructor(client: OdpClient, source: DataSource, request: Request, options: RunOptions, overlap?: Overlap) {
    this.request = request;
    this.source = source;
    this.fields = request.fields.map((name) => source.fields.find((field) => field.name === name) ?? removed(name));
    this.#client = client;
    this.#options = options;
    this.#overlap = overlap ?? { from: request.from, skipped: 0 };
  }

  /** Tells this request from one with the same id at another provider, and from itself under other fields. */
  get identity(): string {
    return hash("md5", JSON.stringify([this.request.id, this.request.createdAt, this.fields]));
  }

  ledgerEntry(stacked = 0): LoadedRequest {
    const { id, mode, to, upperTsn, createdAt, rows } = this.request;
    const { from, skipped } = this.#overlap;
    const loadedAt = new Date().toISOString();
    return { id, mode, from, to, upperTsn, createdAt, rows: rows - skipped, skipped, stacked, loadedAt };
  }

  /** The rows as the provider's own bytes. Reading throws if another number of rows arrives than the request has. */
  batches(format: TextFormat, after = unread): AsyncGenerator<PlacedBatch> {
    return this.#read(format, after, (batch) => batch);
  }

  async *changes(): AsyncGenerator<DeliveredChange[]> {
    yield* this.#prefetched ? await this.#prefetched : this.#readChanges();
  }

  /** Of the first row that the destination lacked. All rows of an init have the same. */
  firstStamp(): Promise<Stamp> {
    return this.#stampReader()(this.#overlap.skipped);
  }

  /** Starts to fetch the changes of a small delta, so that they arrive while other tables are being loaded. */
  prefetch(): void {
    if (this.request.mode !== "delta" || this.request.bytes > mostPrefetchedBytes) return;
    this.#prefetched = Readable.from(this.#readChanges()).toArray();
    // A failure is thrown later, by `changes`. Until then it must not count as unhandled.
    this.#prefetched.catch(() => {});
  }

  /** Each row has its fields' values, and then the two change columns. */
  values(batch: RowBatch): Values[] {
    return csvValues(batch, [...this.fields.map((field) => (isNullable(field) ? null : "")), ""]);
  }

  /** Yields the changes from the last to the first. This also works on a request that a rewind has cancelled. */
  async *changesBackwards(): AsyncGenerator<DeliveredChange[]> {
    let offset = this.request.rows;
    for (let number = this.request.packages; number > 0; number--) {
      this.#options.onProgress?.(this.request, this.request.rows - offset);
      let rows: Values[] = [];
      for await (const batch of this.#fetchPackage(number, "csv", true)) rows = rows.concat(this.values(batch));
      offset -= rows.length;
      yield pairImages()(rows, offset)
        .filter(({ at }) => at >= this.#overlap.skipped)
        .reverse();
    }
    this.#requireAll(this.request.rows - offset);
  }

  #readChanges(): AsyncGenerator<DeliveredChange[]> {
    const pair = pairImages();
    const changes = this.#read("csv", unread, (batch) => pair(this.values(batch), batch.offset));
    return this.isStamped ? this.#stamped(changes) : changes;
  }

  async *#stamped(batches: AsyncIterable<DeliveredChange[]>): AsyncGenerator<DeliveredChange[]> {
    const stampAt = this.#stampReader();
    for await (const changes of batches) {
      for (const change of changes) change.stamp = await stampAt(change.at);
      yield changes;
    }
  }

  /** Gives the stamps of rows, which must be asked for in their order. */
  #stampReader(): (at: number) => Promise<Stamp> {
    const { id, mode, to, upperTsn } = this.request;
    if (mode !== "delta") return async () => ({ position: to, tsn: upperTsn });
    let [number, offset, page]: [number, number, RowPositions] = [0, 0, { positions: [], tsns: [] }];
    return async (at) => {
      while (at >= offset + page.positions.length) {
        offset += page.positions.length;
        page = await this.#client.requests.positions(id, ++number, { signal: this.#ownSignal() });
      }
      return { position: page.positions[at - offset]!, tsn: page.tsns[at - offset]! };
    };
  }

  /** Node's fetch would leave a listener on the run's signal for each package. */
  #ownSignal(): AbortSignal | undefined {
    const { signal } = this.#options;
    return signal && AbortSignal.any([signal]);
  }

  /** The next batch is fetched and converted while the caller waits for the target to take one. */
  async *#read<Rows>(format: TextFormat, after: Progress, convert: (batch: PlacedBatch) => Rows): AsyncGenerator<Rows> {
    for await (const { offset, rows } of Readable.from(this.#fetchAll(format, after, convert), { highWaterMark: 1 })) {
      this.#options.onProgress?.(this.request, offset);
      yield rows;
    }
    this.#options.onProgress?.(this.request, this.request.rows);
  }

  async *#fetchAll<Rows>(
    format: TextFormat,
    after: Progress,
    convert: (batch: PlacedBatch) => Rows,
  ): AsyncGenerator<{ offset: number; rows: Rows }> {
    const { packages } = this.request;
    let offset = after.rows;
    // A request without rows has no package, but its CSV still has a header.
    for (let number = packages === 0 ? 0 : after.packages + 1; number <= packages; number++) {
      for await (const batch of this.#fetchPackage(number, format, false)) {
        const rows = offset + batch.bounds.length - 1;
        if (batch.isLast && number === packages) this.#requireAll(rows);
        const placed = { ...batch, offset, ...(batch.isLast && { done: { packages: number, rows } }) };
        yield { offset, rows: convert(withoutRowsBefore(this.#overlap.skipped, placed)) };
        offset = rows;
      }
    }
  }

  /**
   * A response can be cut off, as when a slow target keeps it waiting. The package is then fetched again, and the rows
   * that were already yielded are skipped.
   */
  async *#fetchPackage(number: number, format: TextFormat, peek: boolean): AsyncGenerator<RowBatch> {
    const [{ requests }, { id }] = [this.#client, this.request];
    for (let fetches = 1, given = 0; ; fetches++) {
      const options = { format, peek: peek || undefined, signal: this.#ownSignal() };
      const { body } = await (number > 0
        ? requests.streamPackage(id, number, options)
        : requests.streamRows(id, options));
      try {
        let offset = 0;
        for await (const batch of rowBatches(body!, format)) {
          if (batch.header.length > 0) this.#requireFields(batch.header);
          yield withoutRowsBefore(given, { ...batch, offset });
          offset += batch.bounds.length - 1;
          given = Math.max(given, offset);
        }
        return;
      } catch (thrown) {
        const error = asConnectionError(thrown, `The rows of request ${id} were cut`);
        if (!(error instanceof ConnectionError) || fetches === fetchesOfCutPackage) throw error;
      }
    }
  }

  /** A dropped field vanishes from closed requests too, and the values after it would then go to the wrong fields. */
  #requireFields(header: Buffer): void {
    const delivered = new Set(header.toString().split(/[",\r\n]+/));
    for (const { name } of this.fields) if (!delivered.has(name)) removed(name);
  }

  #requireAll(arrived: number): void {
    const { id, rows } = this.request;
    if (arrived !== rows)
      throw new ConnectionError(`Request ${id} has ${rows} rows, but ${arrived} arrived. Check any proxy.`);
  }
}

function withoutRowsBefore(first: number, batch: PlacedBatch): PlacedBatch {
  const skip = Math.min(first - batch.offset, batch.bounds.length - 1);
  return skip > 0 ? { ...batch, bounds: batch.bounds.slice(skip), offset: batch.offset + skip } : batch;
}

function removed(field: string): never {
  throw new OdpError("definition-changed", `The field ${field} was removed while it was being loaded. Try again.`);
}
