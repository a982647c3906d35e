import { createReadStream, existsSync } from "node:fs";
import { link, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { isStaged, type Progress, type RequestRows, unread } from "../request-rows.ts";
import { type RowBatch, rowBatches, type TextFormat } from "../row-batches.ts";
import type { FileFormat } from "../transfer.ts";

/** How far a staged file has come. It may have more bytes, which do not count. */
interface StageRecord extends Progress {
  identity: string;
  bytes: number;
}

/** A large init goes through the file `stage`, which outlasts a break. */
export async function writeRows(path: string, format: FileFormat, rows: RequestRows, stage: string): Promise<void> {
  const text = format === "parquet" ? "csv" : format;
  if (!isStaged(rows.request))
    return writeFile(
      path,
      format === "parquet" ? parquetPieces(rows, rows.batches(text)) : textPieces(rows.batches(text)),
    );
  await fillStage(stage, text, rows);
  await (format === "parquet"
    ? writeFile(path, parquetPieces(rows, rowBatches(createReadStream(stage), text)))
    : link(stage, path));
}

export async function removeStage(stage: string): Promise<void> {
  for (const path of [`${stage}.json`, stage]) await rm(path, { force: true });
}

async function fillStage(stage: string, format: TextFormat, rows: RequestRows): Promise<void> {
  const [recordPath, identity] = [`${stage}.json`, `${rows.identity} ${format}`];
  const found: StageRecord | undefined = existsSync(recordPath)
    ? JSON.parse(await readFile(recordPath, "utf8"))
    : undefined;
  let record = found?.identity === identity ? found : { ...unread, identity, bytes: 0 };
  // The stage of another request may be linked to a file that was committed.
  if (record !== found) await removeStage(stage);
  const file = await open(stage, "a");
  try {
    await file.truncate(record.bytes);
    let { bytes } = record;
    for await (const batch of rows.batches(format, record)) {
      for (const piece of piecesOf(batch, bytes === 0)) {
        await file.appendFile(piece);
        bytes += piece.length;
      }
      if (!batch.done) continue;
      record = { ...batch.done, identity, bytes };
      await file.datasync();
      await writeFile(`${recordPath}.new`, JSON.stringify(record), { flush: true });
      await rename(`${recordPath}.new`, recordPath);
    }
  } finally {
    await file.close();
  }
}

/** The provider's own bytes, under one header. */
async function* textPieces(batches: AsyncIterable<RowBatch>): AsyncGenerator<Buffer> {
  let isFirst = true;
  for await (const batch of batches) {
    yield* piecesOf(batch, isFirst);
    isFirst = false;
  }
}

function piecesOf({ header, bytes, bounds }: RowBatch, withHeader: boolean): Buffer[] {
  return [...(withHeader ? [header] : []), bytes.subarray(bounds[0], bounds.at(-1))];
}

/** Each batch becomes a row group. The provider's own Parquet would not do, since rows may have to be skipped. */
async function* parquetPieces(rows: RequestRows, batches: AsyncIterable<RowBatch>): AsyncGenerator<Buffer> {
  const { ParquetEncoder } = await import("../../core/formats/output/parquet-encoder.ts");
  const encoder = new ParquetEncoder(rows.fields, true);
  for await (const batch of batches) {
    for (const row of rows.values(batch)) {
      encoder.add((index) => row[index]!, { mode: row.at(-2)!, counter: Number(row.at(-1)) });
    }
    yield encoder.rowGroup();
  }
  yield encoder.finish();
}
