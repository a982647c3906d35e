import type { FastifyRequest } from "fastify";
import { mayUse, requireUse } from "../../access/principal.ts";
import { callerSignal } from "../../http/caller-signal.ts";
import { liveInstances } from "../../logistics/mass/instances.ts";
import { readLog } from "../../logistics/mass/job-log.ts";
import {
  getMassRun,
  listIntervals,
  listJobs,
  listMassRuns,
  type MassRun,
  noSuchMassRun,
} from "../../logistics/mass/mass-run-table.ts";
import { cancelRun, planRun, restartRun } from "../../logistics/mass/plan-runs.ts";
import type { Provider } from "../../provider/provider.ts";
import type { Api } from "../api.ts";
import type * as contract from "../contract/mass-runs.ts";
import { massRunOperations as operations } from "../contract/operations/mass-run-operations.ts";
import { parseId, Reach } from "../reach.ts";
import { showPage } from "../views.ts";

export function massRunRoutes(api: Api, provider: Provider): void {
  const { queues, dispatcher, timeZone } = provider;
  const db = queues.db.sql;
  const reach = new Reach(provider);
  const runOf = async ({ principal, params }: FastifyRequest<{ Params: { id: string } }>): Promise<MassRun> => {
    const run = await getMassRun(db, parseId(params.id, noSuchMassRun));
    return mayUse(principal, run.datasource) ? run : Promise.reject(noSuchMassRun(run.id));
  };

  api.route({
    ...operations.startMassRun,
    async handler({ principal, body }, reply) {
      requireUse(principal, body.datasource);
      const run = await queues.catalog.withCurrent(body.datasource, (source) =>
        planRun(queues, source, body, timeZone),
      );
      await dispatcher.takeUpJobs();
      const shown = showRun(run);
      return reply.code(201).header("location", shown.links.self).send(shown);
    },
  });

  api.route({
    ...operations.listMassRuns,
    async handler(call) {
      const { datasourceIds } = await reach.scope(call, call.query.datasource);
      return showPage(await listMassRuns(db, { ...call.query, datasourceIds }), showRun);
    },
  });

  api.route({
    ...operations.getMassRun,
    handler: async (call, reply) =>
      showRun(await dispatcher.awaitRun((await runOf(call)).id, call.query.wait, callerSignal(reply))),
  });

  api.route({
    ...operations.listMassIntervals,
    async handler(call) {
      const intervals = await listIntervals(db, (await runOf(call)).id);
      const items = intervals.map(({ number, first_subarea: from, last_subarea: to, status, job, postings }) => {
        return { number, from, to, status, job, postings };
      });
      return { items, next: null };
    },
  });

  api.route({
    ...operations.listMassJobs,
    async handler(call) {
      const jobs = await listJobs(db, (await runOf(call)).id);
      return { items: jobs.map(({ number, status, instance }) => ({ number, status, instance })), next: null };
    },
  });

  api.route({
    ...operations.readMassLog,
    handler: async (call) =>
      showPage(await readLog(queues, await runOf(call), call.query), ({ at, level, job, message }) => {
        return { at: at.toISOString(), level, job, message };
      }),
  });

  api.route({
    ...operations.restartMassRun,
    async handler(call) {
      const run = await restartRun(queues, await runOf(call), call.body, timeZone);
      await dispatcher.takeUpJobs();
      return showRun(run);
    },
  });

  api.route({
    ...operations.cancelMassRun,
    handler: async (call) => showRun(await cancelRun(queues, await runOf(call))),
  });

  api.route({
    ...operations.listInstances,
    async handler() {
      const live = await liveInstances(db);
      return { items: live.map(({ name, started_at }) => ({ name, startedAt: started_at.toISOString() })), next: null };
    },
  });
}

function showRun(run: MassRun): contract.MassRun {
  const { id, identification, datasource, variant, status, jobs, instances, postings, error } = run;
  const self = `/v1/mass-runs/${id}`;
  return {
    id,
    dateId: run.date_id,
    identification,
    datasource,
    variant,
    status,
    jobs,
    jobsDone: run.jobs_done,
    instances,
    intervalsTotal: run.intervals_total,
    intervalsDone: run.intervals_done,
    postings,
    startAt: run.start_at.toISOString(),
    startedAt: run.started_at?.toISOString() ?? null,
    finishedAt: run.finished_at?.toISOString() ?? null,
    logExpiry: run.log_expiry,
    error,
    links: { self, intervals: `${self}/intervals`, jobs: `${self}/jobs`, log: `${self}/log` },
  };
}
