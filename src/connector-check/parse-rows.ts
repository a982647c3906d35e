import { parse } from "csv-parse/sync";
import type { Row } from "../client/types.ts";
import { UnreadableRows } from "./connector.ts";
import type { Fields } from "./orders.ts";

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/**
 * Reads a connector's rows, from a JSON array, NDJSON or CSV with a header, into the spelling of a post.
 * Columns of its own, such as a load time, are left out, and OData's spelling of dates and times is as good as ISO's.
 */
export function parseRows(bytes: Buffer, fields: Fields): Row[] {
  const types = new Map(fields.map(({ name, type }) => [name, type]));
  return records(new TextDecoder().decode(bytes)).map((record) => {
    const row: Row = {};
    for (const [column, value] of Object.entries(record ?? {})) {
      const name = column.toUpperCase();
      if (types.has(name)) row[name] = typeof value === "string" ? respell(value, types.get(name)) : value;
    }
    return row;
  });
}

function records(text: string): (Row | null)[] {
  try {
    if (!/^\s*[[{]/.test(text)) {
      const delimiter = /^[^\n]*?([,;\t|])/.exec(text)?.[1] ?? ",";
      return parse<Row>(text, { columns: true, delimiter, skip_empty_lines: true });
    }
    // As strings, numbers keep all their digits.
    const exact = text.replace(stringOrNumber, (token, number) => (number ? `"${number}"` : token)).trim();
    return JSON.parse(exact.startsWith("[") ? exact : `[${exact.split(/\s*\n\s*/).join(",")}]`);
  } catch (error) {
    throw new UnreadableRows(`They are not a JSON array, NDJSON or CSV with a header: ${(error as Error).message}`);
  }
}

function respell(value: string, type: string | undefined): string {
  if (type === "TIMS") {
    const [duration, ...parts] = /^PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?$/.exec(value) ?? [];
    return duration ? parts.map((part = "0") => part.padStart(2, "0")).join(":") : value;
  }
  if (type !== "DATS") return value;
  const milliseconds = /^\/Date\((-?\d{1,15})\)\/$/.exec(value)?.[1];
  const time = milliseconds ? new Date(Number(milliseconds)).toISOString() : value;
  return time.replace(/[T ]00:00:00(?:\.0+)?(?:Z|\+00(?::00)?)?$/, "");
}
