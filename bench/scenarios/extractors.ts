import assert from "node:assert/strict";
import { type Bench, psql, seconds } from "../harness/bench.ts";
import { copyTable } from "../harness/copy-table.ts";
import { orderFields } from "../harness/orders.ts";

const idleDeltas = 50;

/** A full request on a table beside psql's COPY of it, and deltas that find nothing on a small and a large table. */
export default async function extractors(bench: Bench): Promise<void> {
  const [small, large] = [bench.size(10_000), bench.size(1_000_000)];
  const table = await copyTable(bench, large);
  await table.load();
  await psql(table.url, "vacuum analyze orders");
  const { http, peakRss } = await bench.service({ args: ["--source", `erp=${table.url}`] });
  const define = (name: string, source: object, fields?: object[]) =>
    http.json("PUT", `/v1/datasources/${name}`, { source: { kind: "table", connection: "erp", ...source }, fields });
  const open = async (path: string) => {
    let request = await http.json("POST", `${path}/requests`);
    while (request.status === "running") request = await http.json("GET", `${request.links.self}?wait=60`);
    assert.equal(request.error, null);
    return request;
  };

  await define("ZORDERS", { table: "orders" }, orderFields({ keyed: true }));
  let peak = 0;
  const taken = await bench.compare(
    `Read a table of ${large.toLocaleString("en")} rows`,
    "seconds",
    {
      "psql COPY as JSON": () => seconds(async () => assert.equal(await table.readAsJson(), large)),
      async "full request, built and fetched"() {
        let elapsed = 0;
        const rss = await peakRss(async () => {
          elapsed = await seconds(async () => {
            const { links } = await open("/v1/datasources/ZORDERS");
            assert.equal((await http.count(`${links.rows}?format=ndjson`, "\n")).count, large);
          });
        });
        peak = Math.max(peak, rss);
        return elapsed;
      },
    },
    3,
  );
  bench.target("full request / COPY", taken["full request, built and fetched"] / taken["psql COPY as JSON"], {
    atMost: 2.5,
  });
  bench.target("peak RSS, MB", peak, { atMost: 300 });

  const methods = {
    trigger: { method: "trigger" },
    "field on a time stamp": { method: "field", field: "STAMP" },
    "field on a number": { method: "field", field: "ID" },
  };
  for (const [size, rows] of Object.entries({ small, large })) {
    await psql(
      table.url,
      `create table ${size} as select id, now() - (${rows} - id) * interval '1 minute' as stamp from generate_series(1, ${rows}) as id;
       alter table ${size} add primary key (id); create index on ${size} (stamp); analyze ${size}`,
    );
  }
  for (const [title, delta] of Object.entries(methods)) {
    const idleOn = async (size: string) => {
      await define(size, { table: size, delta });
      const { links } = await http.json("POST", "/v1/subscriptions", {
        datasource: size,
        subscriber: "BW",
        initialData: false,
      });
      const pull = async (): Promise<void> => {
        for (let turn = 0; turn < idleDeltas; turn++) assert.equal((await open(links.self)).rows, 0);
      };
      return async () => ((await seconds(pull)) * 1000) / idleDeltas;
    };
    const idle = await bench.compare(`An idle delta: ${title}`, "ms", {
      small: await idleOn("small"),
      large: await idleOn("large"),
    });
    bench.target(`${large.toLocaleString("en")} rows / ${small.toLocaleString("en")} rows`, idle.large / idle.small, {
      atMost: 1.25,
    });
    for (const size of ["small", "large"]) await http.json("DELETE", `/v1/datasources/${size}?force`);
  }
}
