import type { FastifyRequest } from "fastify";
import { readFile } from "../formats/files/read-file.ts";
import { readJsonArray, readNdjson } from "../formats/json-rows.ts";
import type { Payload } from "../formats/payload.ts";
import { mediaTypeOf } from "../http/receive-body.ts";
import type { DataSource } from "../model/datasource.ts";
import { limits } from "../model/limits.ts";
import type { PostingBatches } from "../model/posting.ts";
import type { Numbering } from "../model/row-errors.ts";
import { wrongMediaType } from "./validation.ts";

export interface RowReader {
  limit: number;
  numbering: Numbering;
  read(payload: Payload, source: DataSource): PostingBatches;
}

const ndjson: RowReader = { limit: limits.streamedBodyBytes, numbering: "row", read: readNdjson };

const readers: Record<string, RowReader> = {
  "application/json": { limit: limits.jsonBodyBytes, numbering: "row", read: readJsonArray },
  "application/x-ndjson": ndjson,
  "application/ndjson": ndjson,
  "text/csv": {
    limit: limits.streamedBodyBytes,
    numbering: "line",
    read: (payload, source) => readFile(payload, source, { purpose: "changes" }),
  },
};

/** Chooses how to read a body of rows, by its Content-Type. */
export function rowReaderFor(request: FastifyRequest): RowReader {
  const type = mediaTypeOf(request);
  if (Object.hasOwn(readers, type)) return readers[type]!;
  throw wrongMediaType(request, "application/json", "--data-binary @rows.json", ", application/x-ndjson or text/csv");
}
