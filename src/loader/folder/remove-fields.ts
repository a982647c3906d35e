import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { extname } from "node:path";
import { type RowBatch, rowBatches } from "../row-batches.ts";
import type { FileFormat } from "../transfer.ts";

// Copies a file that was written earlier, without the fields whose columns have been excluded since. No other byte changes.

export async function copyWithout(from: string, to: string, fields: string[]): Promise<void> {
  const format = extname(from).slice(1) as FileFormat;
  if (format === "parquet") return (await import("./rewrite-parquet.ts")).rewriteParquet(from, to, [], fields);
  await writeFile(
    to,
    (format === "csv" ? csvWithout : ndjsonWithout)(rowBatches(createReadStream(from), format), fields),
  );
}

/** Inside a JSON string every quote is escaped, so a name in quotes is found only where it is one. The change columns come last. */
async function* ndjsonWithout(batches: AsyncIterable<RowBatch>, fields: string[]): AsyncGenerator<string> {
  const member = new RegExp(String.raw`(?<=[{,])"(?:${fields.join("|")})":(?:"[^"\\]*(?:\\.[^"\\]*)*"|[^,]*),`, "g");
  for await (const { bytes, bounds } of batches)
    yield bytes.toString("utf8", bounds[0], bounds.at(-1)).replace(member, "");
}

async function* csvWithout(batches: AsyncIterable<RowBatch>, fields: string[]): AsyncGenerator<string> {
  const cell = /(?:"[^"]*(?:""[^"]*)*"|[^,\n]*)[,\n]/g;
  let kept: boolean[] | undefined;
  for await (const { header, bytes, bounds } of batches) {
    const text = `${kept ? "" : header}${bytes.toString("utf8", bounds[0], bounds.at(-1))}`;
    kept ??= String(header)
      .split(",")
      .map((name) => !fields.includes(name.replaceAll('"', "")));
    let place = 0;
    yield text.replace(cell, (found) => (kept![place++ % kept!.length] ? found : ""));
  }
}
