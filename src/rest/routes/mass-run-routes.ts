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
import { idParams, optionalBody, pageOf, pageQuery } from "../contract/common.ts";
import * as contract from "../contract/mass-runs.ts";
import { waitQuery } from "../contract/requests.ts";
import { parseId, Reach } from "../reach.ts";
import { showPage } from "../views.ts";

const tags = ["Mass activities"];
const config = { needs: "admin" } as const;

export function massRunRoutes(api: Api, provider: Provider): void {
  const { queues, dispatcher, timeZone } = provider;
  const db = queues.db.sql;
  const reach = new Reach(provider);
  const runOf = async ({ principal, params }: FastifyRequest<{ Params: { id: string } }>): Promise<MassRun> => {
    const run = await getMassRun(db, parseId(params.id, noSuchMassRun));
    return mayUse(principal, run.datasource) ? run : Promise.reject(noSuchMassRun(run.id));
  };

  api.route({
    method: "POST",
    url: "/v1/mass-runs",
    config,
    schema: {
      tags,
      summary: "Start or schedule a mass run",
      description: "The answer comes at once. The run needs an initialised subscription when it starts.",
      body: contract.newMassRun,
      response: { 201: contract.massRun },
    },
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
    method: "GET",
    url: "/v1/mass-runs",
    config,
    schema: {
      tags,
      summary: "List mass runs, newest first",
      querystring: contract.massRunsQuery,
      response: { 200: pageOf(contract.massRun) },
    },
    async handler(call) {
      const { datasourceIds } = await reach.scope(call, call.query.datasource);
      return showPage(await listMassRuns(db, { ...call.query, datasourceIds }), showRun);
    },
  });

  api.route({
    method: "GET",
    url: "/v1/mass-runs/:id",
    config,
    schema: {
      tags,
      summary: "Show a mass run",
      params: idParams,
      querystring: waitQuery,
      response: { 200: contract.massRun },
    },
    handler: async (call, reply) =>
      showRun(await dispatcher.awaitRun((await runOf(call)).id, call.query.wait, callerSignal(reply))),
  });

  api.route({
    method: "GET",
    url: "/v1/mass-runs/:id/intervals",
    config,
    schema: {
      tags,
      summary: "List all its intervals",
      params: idParams,
      response: { 200: pageOf(contract.massInterval) },
    },
    async handler(call) {
      const intervals = await listIntervals(db, (await runOf(call)).id);
      const items = intervals.map(({ number, first_subarea: from, last_subarea: to, status, job, postings }) => {
        return { number, from, to, status, job, postings };
      });
      return { items, next: null };
    },
  });

  api.route({
    method: "GET",
    url: "/v1/mass-runs/:id/jobs",
    config,
    schema: { tags, summary: "List all its jobs", params: idParams, response: { 200: pageOf(contract.massJob) } },
    async handler(call) {
      const jobs = await listJobs(db, (await runOf(call)).id);
      return { items: jobs.map(({ number, status, instance }) => ({ number, status, instance })), next: null };
    },
  });

  api.route({
    method: "GET",
    url: "/v1/mass-runs/:id/log",
    config,
    schema: {
      tags,
      summary: "Read its job log, oldest first",
      params: idParams,
      querystring: pageQuery,
      response: { 200: pageOf(contract.massLogEntry) },
    },
    handler: async (call) =>
      showPage(await readLog(queues, await runOf(call), call.query), ({ at, level, job, message }) => {
        return { at: at.toISOString(), level, job, message };
      }),
  });

  api.route({
    method: "POST",
    url: "/v1/mass-runs/:id/restart",
    config,
    schema: {
      tags,
      summary: "Restart a failed run with its unfinished intervals",
      params: idParams,
      body: optionalBody(contract.massRestart),
      response: { 200: contract.massRun },
    },
    async handler(call) {
      const run = await restartRun(queues, await runOf(call), call.body, timeZone);
      await dispatcher.takeUpJobs();
      return showRun(run);
    },
  });

  api.route({
    method: "POST",
    url: "/v1/mass-runs/:id/cancel",
    config,
    schema: {
      tags,
      summary: "Cancel a scheduled or running run",
      description: "It ends as failed, so it can be restarted. What it has moved stays in the queue.",
      params: idParams,
      response: { 200: contract.massRun },
    },
    handler: async (call) => showRun(await cancelRun(queues, await runOf(call))),
  });

  api.route({
    method: "GET",
    url: "/v1/instances",
    config,
    schema: { tags, summary: "List the instances that can run jobs", response: { 200: pageOf(contract.instance) } },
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
