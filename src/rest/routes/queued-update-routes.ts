import { listCollectiveRuns, runCollective } from "../../logistics/queued/collective-run.ts";
import {
  discardWaiting,
  listWaiting,
  postedRow,
  type WaitingPosting,
} from "../../logistics/queued/waiting-postings.ts";
import type { DataSource } from "../../model/datasource.ts";
import { OdpError } from "../../model/errors.ts";
import { formatTsn } from "../../model/tsn.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import { nameParams, pageOf, pageQuery } from "../contract/common.ts";
import {
  collectiveRun,
  discarded,
  discardQuery,
  postingParams,
  type WaitingPosting as Shown,
  waitingPosting,
} from "../contract/logistics.ts";
import { parseId, Reach } from "../reach.ts";
import { showPage } from "../views.ts";

const tags = ["Logistics"];
const config = { needs: "admin" } as const;

export function queuedUpdateRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);
  const findPosting = async (source: DataSource, text: string): Promise<WaitingPosting> => {
    const id = parseId(text, noSuchPosting);
    const [posting] = (await listWaiting(queues.db.sql, source, { cursor: String(id - 1), limit: 1 })).items;
    return posting?.at === id ? posting : Promise.reject(noSuchPosting(text));
  };

  api.route({
    method: "POST",
    url: "/v1/datasources/:name/collective-runs",
    config,
    schema: {
      tags,
      summary: "Move the waiting postings to the delta queue",
      params: nameParams,
      response: { 200: collectiveRun },
    },
    async handler(call) {
      const run = await runCollective(queues, await reach.datasource(call, call.params.name), "demand");
      if (!run.error) return run;
      const { code, detail, errors } = run.error;
      throw new OdpError(code, detail, { errors, run: run.id, postings: run.postings });
    },
  });

  api.route({
    method: "GET",
    url: "/v1/datasources/:name/collective-runs",
    config,
    schema: {
      tags,
      summary: "List the last collective runs, newest first",
      params: nameParams,
      querystring: pageQuery,
      response: { 200: pageOf(collectiveRun) },
    },
    handler: async (call) =>
      listCollectiveRuns(queues.db.sql, await reach.datasource(call, call.params.name), call.query),
  });

  api.route({
    method: "GET",
    url: "/v1/datasources/:name/waiting-postings",
    config,
    schema: {
      tags,
      summary: "List the waiting postings, oldest first",
      params: nameParams,
      querystring: pageQuery,
      response: { 200: pageOf(waitingPosting) },
    },
    async handler(call) {
      const source = await reach.datasource(call, call.params.name);
      return showPage(await listWaiting(queues.db.sql, source, call.query), (found) => showPosting(source, found));
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/datasources/:name/waiting-postings",
    config,
    schema: {
      tags,
      summary: "Discard a range of waiting postings",
      params: nameParams,
      querystring: discardQuery,
      response: { 200: discarded },
    },
    async handler(call) {
      const { id } = await reach.datasource(call, call.params.name);
      return { discarded: await queues.locks.run(id, (queue) => discardWaiting(queue, call.query)) };
    },
  });

  api.route({
    method: "GET",
    url: "/v1/datasources/:name/waiting-postings/:id",
    config,
    schema: { tags, summary: "Show a waiting posting", params: postingParams, response: { 200: waitingPosting } },
    async handler(call) {
      const source = await reach.datasource(call, call.params.name);
      return showPosting(source, await findPosting(source, call.params.id));
    },
  });

  api.route({
    method: "DELETE",
    url: "/v1/datasources/:name/waiting-postings/:id",
    config,
    schema: {
      tags,
      summary: "Discard a waiting posting",
      description: "The answer holds its row, to be corrected and posted again.",
      params: postingParams,
      response: { 200: waitingPosting },
    },
    async handler(call) {
      const source = await reach.datasource(call, call.params.name);
      const posting = await findPosting(source, call.params.id);
      const gone = await queues.locks.run(source, (queue) =>
        discardWaiting(queue, { from: posting.at, to: posting.at }),
      );
      if (gone === 0) throw noSuchPosting(call.params.id);
      return showPosting(source, posting);
    },
  });
}

function showPosting(source: DataSource, posting: WaitingPosting): Shown {
  return { id: posting.at, tsn: formatTsn(posting.tsn), subarea: posting.subarea, row: postedRow(source, posting) };
}

function noSuchPosting(id: string): OdpError {
  return new OdpError("not-found", `No posting ${id} is waiting. A run may have moved it.`);
}
