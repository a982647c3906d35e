import {
  type DataSource,
  type DeliveredRow,
  type Field,
  type OdpClient,
  type PackageReader,
  type Request,
  readPackages,
} from "../client/client.ts";
import { objectReader } from "../client/read-rows.ts";
import { OdpError } from "../model/errors.ts";
import type { RunOptions } from "./transfer.ts";

/** A package's rows. The first `skip` are not to be loaded. */
export interface Part<Rows> {
  rows: Rows;
  skip: number;
  /** How many rows of the request come before this package. */
  offset: number;
}

export type CountingReader<Rows> = Required<PackageReader<Rows>>;

/** Where a target stands within a request whose first rows it has. */
export interface Overlap {
  from: number;
  skipped: number;
}

/** A request in a target's ledger, which is stored in one step with its rows. */
export interface LoadedRequest extends Pick<Request, "id" | "mode" | "from" | "to" | "upperTsn" | "createdAt"> {
  rows: number;
  /** Rows at the request's start that the target had already. They lie before `from` and are not among `rows`. */
  skipped: number;
  /** Changes that went to the error stack. */
  stacked: number;
  loadedAt: string;
}

/** The rows of a request that a target lacks. They can be read more than once, since a request never changes. */
export class Shipment {
  readonly request: Request;
  readonly fields: Field[];
  readonly #client: OdpClient;
  readonly #options: RunOptions;
  readonly #overlap: Overlap;

  constructor(client: OdpClient, source: DataSource, request: Request, options: RunOptions, overlap?: Overlap) {
    this.request = request;
    this.fields = request.fields.map((name) => source.fields.find((field) => field.name === name) ?? lost(name));
    this.#client = client;
    this.#options = options;
    this.#overlap = overlap ?? { from: request.from, skipped: 0 };
  }

  /** The ledger's entry for it. */
  loaded(stacked = 0): LoadedRequest {
    const { id, mode, to, upperTsn, createdAt, rows } = this.request;
    const { from, skipped } = this.#overlap;
    const loadedAt = new Date().toISOString();
    return { id, mode, from, to, upperTsn, createdAt, rows: rows - skipped, skipped, stacked, loadedAt };
  }

  /** It throws before the last package if the rows that arrived are not as many as the request has. */
  async *parts<Rows>(reader: CountingReader<Rows>): AsyncGenerator<Part<Rows>> {
    const { signal, onProgress } = this.#options;
    let offset = 0;
    for await (const { rows } of readPackages(this.#client.requests, this.request, { reader, signal })) {
      onProgress?.(this.request, offset);
      yield this.#part(rows, offset, reader.count(rows));
      offset += reader.count(rows);
    }
  }

  objects(): AsyncGenerator<Part<DeliveredRow[]>> {
    return this.parts(objectReader() as CountingReader<DeliveredRow[]>);
  }

  /** From the last package to the first. It works on a request that a rewind has cancelled, too. */
  async *objectsBackwards(): AsyncGenerator<Part<DeliveredRow[]>> {
    const { signal, onProgress } = this.#options;
    const { id, packages, rows: total } = this.request;
    let offset = total;
    for (let number = packages; number > 0; number--) {
      onProgress?.(this.request, total - offset);
      const rows = await this.#client.requests.package(id, number, { peek: true, signal });
      offset -= rows.length;
      yield this.#part(rows, offset, rows.length);
    }
    if (offset !== 0) throw new Error(`Request ${id} has ${total} rows, but ${total - offset} arrived.`);
  }

  #part<Rows>(rows: Rows, offset: number, count: number): Part<Rows> {
    return { rows, offset, skip: Math.min(Math.max(this.#overlap.skipped - offset, 0), count) };
  }
}

function lost(field: string): never {
  throw new OdpError("definition-changed", `The field ${field} was removed while it was being loaded. Try again.`);
}
