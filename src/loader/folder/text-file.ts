import { writeFile } from "node:fs/promises";
import type { CountingReader, Shipment } from "../shipment.ts";

type TextFormat = "csv" | "ndjson";

interface Text {
  bytes: Buffer;
  /** Where each row starts, and then where the last one ends. What lies before the first is the header. */
  bounds: number[];
}

const [newline, quote] = [0x0a, 0x22];

/** Writes the provider's own bytes, under one header. */
export function writeTextFile(path: string, format: TextFormat, shipment: Shipment): Promise<void> {
  const reader: CountingReader<Text> = {
    format,
    read: async (response) => findRows(Buffer.from(await response.arrayBuffer()), format),
    count: ({ bounds }) => bounds.length - 1,
  };
  async function* pieces(): AsyncGenerator<Buffer> {
    let first = true;
    for await (const { rows, skip } of shipment.parts(reader)) {
      if (first) yield rows.bytes.subarray(0, rows.bounds[0]);
      first = false;
      yield rows.bytes.subarray(rows.bounds[skip]);
    }
  }
  return writeFile(path, pieces());
}

function findRows(bytes: Buffer, format: TextFormat): Text {
  const isCsv = format === "csv";
  const bounds = isCsv ? [] : [0];
  for (let at = 0, quoted = false; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === quote) quoted = isCsv && !quoted;
    else if (byte === newline && !quoted) bounds.push(at + 1);
  }
  return { bytes, bounds };
}
