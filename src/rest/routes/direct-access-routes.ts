import { preview } from "../../extractors/preview.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { OdpError } from "../../model/errors.ts";
import { compileSelection } from "../../model/selection.ts";
import { extractorFor } from "../../provider/extractors.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { nameParams, optionalBody } from "../contract/common.ts";
import * as contract from "../contract/direct-access.ts";
import { Reach } from "../reach.ts";
import { sendRows } from "../send-rows.ts";

const tags = ["Extractors"];
const config = { needs: "subscriber" } as const;

export function directAccessRoutes(api: Api, provider: Provider): void {
  const reach = new Reach(provider);

  api.route({
    method: "POST",
    url: "/v1/datasources/:name/preview",
    config,
    schema: {
      tags,
      summary: "Test an extractor or a file",
      description: "The extractor checker: the first rows, each call with its time, and the log. It stores nothing.",
      params: nameParams,
      body: optionalBody(contract.previewRequest),
      response: { 200: contract.preview },
    },
    async handler(call, reply) {
      const { selection, fields, ...size } = call.body;
      const source = await reach.datasource(call, call.params.name);
      const extractor = extractorFor(provider, source);
      if (!extractor) {
        const detail = `${source.name} is a push source, which has no extractor to test. GET its /rows instead.`;
        throw new OdpError("wrong-source-kind", detail);
      }
      const columns = source.project(fields);
      const { rows, report } = await preview(provider.queues, source, extractor, {
        ...size,
        columns,
        predicate: compileSelection(source, selection)?.predicate,
        signal: callerSignal(reply),
      });
      await sendRows(reply, {
        format: "json",
        changes: [rows],
        delivery: { source, mode: "full", columns },
        changeColumns: false,
        members: { ...report },
      });
    },
  });
}
