import { expect, test } from "vitest";
import { hasConcurrency, queryOnce } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode } from "../support/processes.ts";
import { Api, useProvider } from "../support/provider.ts";
import { define, histories, postRounds, queued, waiting } from "./fixtures.ts";

const api = useProvider({ instanceName: "survivor" });

test.runIf(hasConcurrency)("with an instance killed in mid-run, every posting arrives once and in order", async () => {
  const env = { DATABASE_URL: api.database.url };
  const victim = startNode([builtCommand, "serve", "--port", "0", "--json", "--instance-name", "victim"], { env });
  const name = await define(api, { source: queued });
  const subscription = await api.subscribe(name, { initialData: false });
  await api.ok("PUT", "/v1/interval-variants/V4", { intervals: 4 });
  await postRounds(api, name, 10_000, [1, 2, 3, 4]);
  const { url } = JSON.parse((await victim.printed(/.*\n/))[0]);

  const wanted = { dateId: "2027-01-04", identification: "KILL", datasource: name, variant: "V4", jobs: 4 };
  const { links } = await new Api(url).ok("POST", "/v1/mass-runs", wanted);
  await expect
    .poll(async () => (await api.get(links.self)).postings, { interval: 2, timeout: 20_000 })
    .toBeGreaterThan(0);
  victim.child.kill("SIGKILL");
  await victim.ended;
  // Spares the test the seconds after which an instance counts as dead.
  await queryOnce(api.database.url, "update odp.instances set heartbeat_at = '2000-01-01' where name = 'victim'");

  expect(await api.get(`${links.self}?wait=25`)).toMatchObject({ status: "completed", jobsDone: 4, postings: 40_000 });
  expect(JSON.stringify(await api.get(links.log))).toContain("Instance victim has stopped");
  expect(histories(await api.pull(subscription))).toEqual({ "1 2 3 4": 10_000 });
  expect(await waiting(api, name)).toBe(0);
});
