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
import type { WaitingPosting as Shown } from "../contract/logistics.ts";
import { queuedUpdateOperations as operations } from "../contract/operations/queued-update-operations.ts";
import { parseId, Reach } from "../reach.ts";
import { showPage } from "../views.ts";

export function queuedUpdateRoutes(api: Api, provider: Provider): void {
  const { queues } = provider;
  const reach = new Reach(provider);
  const findPosting = async (source: DataSource, text: string): Promise<WaitingPosting> => {
    const id = parseId(text, noSuchPosting);
    const [posting] = (await listWaiting(queues.db.sql, source, { cursor: String(id - 1), limit: 1 })).items;
    return posting?.at === id ? posting : Promise.reject(noSuchPosting(text));
  };

  api.route({
    ...operations.startCollectiveRun,
    async handler(call) {
      const run = await runCollective(queues, await reach.datasource(call, call.params.name), "demand");
      if (!run.error) return run;
      const { code, detail, errors } = run.error;
      throw new OdpError(code, detail, { errors, run: run.id, postings: run.postings });
    },
  });

  api.route({
    ...operations.listCollectiveRuns,
    handler: async (call) =>
      listCollectiveRuns(queues.db.sql, await reach.datasource(call, call.params.name), call.query),
  });

  api.route({
    ...operations.listWaitingPostings,
    async handler(call) {
      const source = await reach.datasource(call, call.params.name);
      return showPage(await listWaiting(queues.db.sql, source, call.query), (found) => showPosting(source, found));
    },
  });

  api.route({
    ...operations.discardWaitingPostings,
    async handler(call) {
      const { id } = await reach.datasource(call, call.params.name);
      return { discarded: await queues.locks.run(id, (queue) => discardWaiting(queue, call.query)) };
    },
  });

  api.route({
    ...operations.getWaitingPosting,
    async handler(call) {
      const source = await reach.datasource(call, call.params.name);
      return showPosting(source, await findPosting(source, call.params.id));
    },
  });

  api.route({
    ...operations.discardWaitingPosting,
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
