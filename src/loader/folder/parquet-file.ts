import { writeFile } from "node:fs/promises";
import { ParquetEncoder } from "../../formats/parquet/parquet-encoder.ts";
import type { Shipment } from "../shipment.ts";

/** Each package becomes a row group. */
export function writeParquetFile(path: string, shipment: Shipment): Promise<void> {
  const { fields } = shipment;
  async function* pieces(): AsyncGenerator<Buffer> {
    const encoder = new ParquetEncoder(fields, true);
    for await (const { rows, skip } of shipment.objects()) {
      for (const row of rows.slice(skip)) {
        const image = { mode: row.ODQ_CHANGEMODE, counter: row.ODQ_ENTITYCNTR };
        encoder.add((index) => String(row[fields[index]!.name] ?? ""), image);
      }
      yield encoder.rowGroup();
    }
    yield encoder.finish();
  }
  return writeFile(path, pieces());
}
