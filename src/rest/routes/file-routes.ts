import type { FastifyRequest } from "fastify";
import type { z } from "zod";
import { mayUse, type Principal } from "../../access/principal.ts";
import { receiveBody } from "../../http/receive-body.ts";
import { sendStream } from "../../http/send-stream.ts";
import { OdpError } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { toPage } from "../../model/page.ts";
import { matchesName } from "../../model/pattern.ts";
import { proposeFromFile, readersByFile } from "../../provider/files.ts";
import type { Provider } from "../../provider/provider.ts";
import {
  deleteUpload,
  findUpload,
  listUploads,
  noSuchUpload,
  readUpload,
  storeUpload,
  type Upload,
} from "../../sources/file/uploads.ts";
import type { Api } from "../api.ts";
import type { upload } from "../contract/files.ts";
import { fileOperations as operations } from "../contract/operations/file-operations.ts";

const anyBytes = "application/octet-stream";

/** Whoever writes a file writes the DataSources that read it. A file that none reads goes by its own name. */
function mayUseFile(principal: Principal, name: string, readers: string[] = [name]): boolean {
  return readers.every((reader) => mayUse(principal, reader));
}

function showUpload({ name, bytes, sha256, uploadedAt }: Upload, datasources: string[] = []): z.output<typeof upload> {
  return { name, bytes, sha256, uploadedAt: uploadedAt.toISOString(), datasources };
}

export function fileRoutes(api: Api, provider: Provider): void {
  const { db, clock } = provider.queues;

  /** Gives the DataSources that read the file. */
  async function requireFile({ principal }: FastifyRequest, name: string): Promise<string[] | undefined> {
    const readers = (await readersByFile(provider)).get(name);
    if (mayUseFile(principal, name, readers)) return readers;
    throw new OdpError(
      "forbidden",
      `${principal.name} may use only files that feed no other DataSources than ${principal.datasources?.join(", ")}, or feed none and are named like them.`,
    );
  }

  api.route({
    ...operations.listFiles,
    async handler({ principal, query: { pattern = "*", cursor, limit } }) {
      const readers = await readersByFile(provider);
      const items = (await listUploads(db.sql, cursor))
        .filter(({ name }) => matchesName(pattern, name) && mayUseFile(principal, name, readers.get(name)))
        .map((found) => showUpload(found, readers.get(found.name)));
      return toPage(items, limit, ({ name }) => name);
    },
  });

  api.route({
    ...operations.uploadFile,
    async handler(call, reply) {
      const { name } = call.params;
      const readers = await requireFile(call, name);
      const body = await receiveBody(call, limits.streamedBodyBytes, true);
      const stored = await storeUpload(db.sql, clock, name, { ...body, sha256: body.sha256! }).finally(body.close);
      return reply.code(stored.replaced ? 200 : 201).send(showUpload(stored.upload, readers));
    },
  });

  api.route({
    ...operations.downloadFile,
    async handler(call, reply) {
      await requireFile(call, call.params.name);
      const found = await findUpload(db.sql, call.params.name);
      if (!found) throw noSuchUpload(call.params.name);
      reply.headers({ "content-disposition": "attachment", "x-content-type-options": "nosniff" });
      await sendStream(reply, { contentType: anyBytes, opening: "", rows: readUpload(db, found), close: () => "" });
    },
  });

  api.route({
    ...operations.deleteFile,
    async handler(call, reply) {
      await requireFile(call, call.params.name);
      if (!(await deleteUpload(db.sql, call.params.name))) throw noSuchUpload(call.params.name);
      return reply.code(204).send();
    },
  });

  api.route({
    ...operations.proposeFromFile,
    async handler(call) {
      await requireFile(call, call.params.name);
      return proposeFromFile(provider, call.params.name, call.body);
    },
  });
}
