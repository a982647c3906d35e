import type { FastifyReply } from "fastify";
import Negotiator from "negotiator";
import { mediaTypes, type RowFormat, rowDocument } from "../formats/row-formats.ts";
import { renderWorkbook, workbookType } from "../formats/xlsx/render-workbook.ts";
import { type StreamedBody, sendStream } from "../http/send-stream.ts";
import type { Delivery } from "../lines/deliver-changes.ts";
import { type ChangeStream, renderChanges } from "../lines/render-changes.ts";
import { OdpError } from "../model/errors.ts";

export interface RowsResponse {
  format: RowFormat | "xlsx" | undefined;
  changes: ChangeStream;
  delivery: Delivery;
  changeColumns: boolean;
  members?: Record<string, unknown>;
  /** Runs once the rows are flushed, before the closing bytes. */
  onFlushed?: (() => Promise<void>) | undefined;
}

const formatsByType: Record<string, RowFormat> = {
  [mediaTypes.json]: "json",
  [mediaTypes.ndjson]: "ndjson",
  "application/ndjson": "ndjson",
  [mediaTypes.csv]: "csv",
};

export function sendRows(reply: FastifyReply, response: RowsResponse): Promise<void> {
  const { onFlushed } = response;
  const format = response.format ?? acceptedFormat(reply);
  reply.header("cache-control", "no-store");
  const { closing, ...document } = format === "xlsx" ? asWorkbook(response) : asText(format, response);
  return sendStream(reply, {
    ...document,
    close: async () => {
      await onFlushed?.();
      return closing;
    },
  });
}

type Document = Omit<StreamedBody, "close"> & { closing: string };

function asText(format: RowFormat, { changes, delivery, changeColumns, members }: RowsResponse): Document {
  const { layout, ...document } = rowDocument(format, { columns: delivery.columns, changeColumns, members });
  return { ...document, rows: renderChanges(changes, delivery, layout) };
}

function asWorkbook({ changes, delivery, changeColumns }: RowsResponse): Document {
  return {
    contentType: workbookType,
    opening: "",
    rows: renderWorkbook(changes, delivery, changeColumns),
    closing: "",
  };
}

function acceptedFormat({ request }: FastifyReply): RowFormat {
  const type = new Negotiator(request).mediaType(Object.keys(formatsByType).map((type) => `${type};charset=utf-8`));
  if (type) return formatsByType[type.split(";")[0]!]!;
  throw new OdpError(
    "not-acceptable",
    `Rows come as ${Object.values(mediaTypes).join(", ")}. Accept one, or add ?format=.`,
  );
}
