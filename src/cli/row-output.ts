import { fstatSync, fsyncSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { rowBatches } from "../client/read-rows.ts";
import type { PackageReader, Row, RowFormat } from "../client/types.ts";
import { CommandError, exitCodes } from "./exit-codes.ts";
import { printableLines } from "./terminal/printable.ts";
import { endProgress } from "./terminal/progress.ts";
import { rowTable } from "./terminal/table.ts";

export interface RowOutputOptions {
  format?: "table" | "ndjson" | "csv";
  output?: string;
  json?: boolean;
}

type Shown = NonNullable<RowOutputOptions["format"]>;

/** How rows are shown, and how they are fetched for that. */
export function rowFormats({ format, output, json }: RowOutputOptions): { shown: Shown; wire: RowFormat } {
  const forPeople = output === undefined && process.stdout.isTTY && !json;
  const shown = format ?? (forPeople ? "table" : !json && /\.csv$/i.test(output ?? "") ? "csv" : "ndjson");
  return { shown, wire: shown === "csv" ? "csv" : "ndjson" };
}

/** Writes rows to standard output or to the end of a file. What a pipe or a file gets is exactly what the provider sent. */
export class RowOutput {
  readonly reader: PackageReader<Buffer>;
  readonly #format: Shown;
  readonly #file: FileHandle | undefined;
  /** Of CSV, once it is written. */
  #header: string | undefined;
  #committedSize = 0;

  private constructor(options: RowOutputOptions, file: FileHandle | undefined) {
    const { shown, wire } = rowFormats(options);
    this.reader = { format: wire, read: (response) => this.#read(response) };
    this.#format = shown;
    this.#file = file;
  }

  static async open(options: RowOutputOptions, appends: boolean): Promise<RowOutput> {
    const file = options.output === undefined ? undefined : await open(options.output, appends ? "a+" : "w");
    const output = new RowOutput(options, file);
    if (file && appends) await output.#resume(file);
    return output;
  }

  /** Writes what the reader gave. */
  async writePackage(bytes: Buffer): Promise<void> {
    if (this.#format !== "csv") return this.#write(bytes);
    const headerEnd = bytes.indexOf("\n") + 1;
    const header = bytes.toString("utf8", 0, headerEnd).trimEnd();
    if (this.#header !== undefined && header !== this.#header) {
      const detail = "These rows have other columns than those written before, so they would not fit the CSV header.";
      throw new CommandError(`${detail} Nothing is lost: run it again with a new file.`, exitCodes.conflict);
    }
    await this.#write(this.#header === undefined ? bytes : bytes.subarray(headerEnd));
    this.#header = header;
  }

  /** Writes a response of any size as it arrives. */
  async writeResponse(response: Response): Promise<void> {
    if (this.#format === "table") {
      for await (const rows of rowBatches(response)) await this.#write(Buffer.from(`${rowTable(rows)}\n`));
    } else {
      for await (const text of response.body!.pipeThrough(new TextDecoderStream()))
        await this.#write(Buffer.from(text));
    }
  }

  /** Makes what was written outlast a crash, as it must before a request is confirmed. */
  async commit(): Promise<void> {
    if (!this.#file) return fstatSync(process.stdout.fd).isFile() ? fsyncSync(process.stdout.fd) : undefined;
    const found = await this.#file.stat();
    if (found.isFile()) await this.#file.sync();
    this.#committedSize = found.size;
  }

  /** A file loses what was not committed, since those rows will come again. */
  async close(): Promise<void> {
    if (!this.#file) return;
    if ((await this.#file.stat()).size > this.#committedSize) await this.#file.truncate(this.#committedSize);
    await this.#file.close();
  }

  async #resume(file: FileHandle): Promise<void> {
    this.#committedSize = (await file.stat()).size;
    if (this.#committedSize === 0) return;
    const { buffer: start, bytesRead } = await file.read(Buffer.alloc(64 * 1024), 0, 64 * 1024, 0);
    this.#header = start.toString("utf8", 0, bytesRead).split("\n")[0]!.trimEnd();
    const { buffer: end } = await file.read(Buffer.alloc(1), 0, 1, this.#committedSize - 1);
    // After a kill in mid-row, the next row must not be glued to the stump.
    if (end.toString() !== "\n") await file.appendFile("\n");
  }

  async #read(response: Response): Promise<Buffer> {
    if (this.#format !== "table") return buffer(response.body!);
    const rows: Row[][] = [];
    for await (const batch of rowBatches(response)) rows.push(batch);
    return Buffer.from(rows.length > 0 ? `${rowTable(rows.flat())}\n` : "");
  }

  #write(bytes: Buffer): Promise<void> {
    if (this.#file) return this.#file.appendFile(bytes);
    const { stdout } = process;
    if (stdout.isTTY) endProgress();
    return new Promise((resolve, reject) => {
      stdout.write(stdout.isTTY ? printableLines(bytes.toString()) : bytes, (error) =>
        error ? reject(new CommandError("The output was closed before all rows were written.")) : resolve(),
      );
    });
  }
}
