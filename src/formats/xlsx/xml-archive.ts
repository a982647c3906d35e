import { buffer } from "node:stream/consumers";
import { type Entry, fromBufferPromise } from "yauzl";
import { OdpError } from "../../model/errors.ts";
import { describeBytes, limits } from "../../model/limits.ts";
import { refuseFile } from "../grid/grid.ts";
import type { Payload } from "../payload.ts";
import { type XmlListener, xmlParser } from "../xml/xml-parser.ts";

/** The zip of XML parts that a workbook is. */
export interface XmlArchive {
  /** Parses a part, and pauses after each piece of it. */
  stream(path: string, listener: XmlListener): AsyncIterable<void>;
  /** Parses a part that is kept in memory as a whole. */
  load(path: string, listener: XmlListener): Promise<void>;
}

export async function openArchive(payload: Payload): Promise<XmlArchive> {
  refusePast(payload.size, limits.workbookBytes, "is larger than");
  const zip = await fromBufferPromise(await buffer(payload.read())).catch(refuseDamaged);
  const entries = new Map<string, Entry>();
  let unpacked = 0;
  try {
    // The sizes can be trusted, since yauzl fails a part that unpacks to more than it states.
    for await (const entry of zip.eachEntry()) {
      entries.set(entry.fileName, entry);
      unpacked += entry.uncompressedSize;
      refusePast(unpacked, limits.streamedBodyBytes, "unpacks to more than");
    }
  } catch (error) {
    refuseDamaged(error);
  }

  async function* stream(path: string, listener: XmlListener): AsyncIterable<void> {
    let sinceTag = 0;
    const parser = xmlParser({
      ...listener,
      open(name, attribute) {
        sinceTag = 0;
        listener.open?.(name, attribute);
      },
    });
    try {
      const entry = entries.get(path);
      if (!entry) throw new Error(`it has no part ${path}`);
      for await (const piece of (await zip.openReadStreamPromise(entry)).setEncoding("utf8")) {
        sinceTag += piece.length;
        refusePast(sinceTag, limits.rowBytes, "has a cell larger than");
        parser.write(piece);
        yield;
      }
      parser.end();
    } catch (error) {
      refuseDamaged(error);
    }
  }

  return {
    stream,
    async load(path, listener) {
      refusePast(entries.get(path)?.uncompressedSize ?? 0, limits.workbookBytes, `has a part ${path} larger than`);
      for await (const _ of stream(path, listener));
    },
  };
}

function refusePast(bytes: number, limit: number, how: string): void {
  if (bytes <= limit) return;
  throw new OdpError("limit-exceeded", `The workbook ${how} the limit of ${describeBytes(limit)}. Save it as CSV.`);
}

function refuseDamaged(error: unknown): never {
  if (error instanceof OdpError) throw error;
  refuseFile(`The file is not a readable xlsx workbook (${(error as Error).message}). Save it again as xlsx or CSV.`);
}
