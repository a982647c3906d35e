import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { unzipSync, zipSync } from "fflate";
import pg from "pg";
import { afterAll, beforeAll, expect, it } from "vitest";
import { onCitus } from "../support/database.ts";
import { type Call, entitySet, type Route, type RouteTable, send, useRouteTable } from "./route-table.ts";
import { awkwardTexts, spoil } from "./schema-values.ts";

/** Work of the instance's own changes these at any time. */
const busyTables = "instances|scheduled_jobs|queue_samples|lab_journal|mass_";
/** Tables that Citus manages take no trigger. Whatever writes them also writes `queues` or `requests`. */
const unwatched = onCitus
  ? `${busyTables}|^(state|units|heads|waiting_postings|extracted_rows|two_phase_commit)`
  : busyTables;
const countWrites = `
  create table public.writes (id serial primary key, place text);
  create function public.note() returns trigger language plpgsql as $$
    begin insert into public.writes (place) values (tg_table_name); return null; end $$;
  do $$ declare name text; begin
    for name in select tablename from pg_tables where schemaname = 'odp' and tablename !~ '${unwatched}' loop
      execute format('create trigger note after insert or update or delete on odp.%I for each row execute function public.note()', name);
    end loop;
  end $$`;

const splinters = [
  "",
  '"',
  "'",
  "\\",
  ",",
  ";",
  "\t",
  "\n",
  "\r",
  "\0",
  "(",
  ")",
  "[",
  "{",
  "}",
  "<",
  ">",
  "&",
  "%",
  "-",
  "=",
]
  .concat(["99999999999999999999", "1e999", "\\ud800", "&#0;", "\ufeff", " ".repeat(3000)])
  .map((text) => Buffer.from(text))
  .concat([Buffer.of(0xff), Buffer.of(0xc3)]);

/** Sends malformed calls, the same on every run. None may fail with a 500, hang, or be refused and yet store something. */
export function tryMalformedInput({ perRoute, perParser }: { perRoute: number; perParser: number }) {
  const table = useRouteTable();
  let database: pg.Client;
  beforeAll(async () => {
    database = new pg.Client(table.provider.database.url);
    await database.connect();
    await database.query(countWrites);
  });
  afterAll(() => database.end());

  const takeWrites = async () =>
    (await database.query("delete from public.writes returning place")).rows.map(({ place }) => place);

  async function faultsOf(calls: Call[]) {
    const faults: string[] = [];
    await takeWrites();
    for (const call of calls) {
      const { status, text } = await send(table.admin, call).catch((error) => ({ status: 500, text: error.message }));
      const written = await takeWrites();
      // A failed extraction is kept as a request, for the monitor.
      const isFault = (status >= 500 && status !== 502) || (status >= 400 && status < 500 && written.length > 0);
      if (isFault) faults.push(`${describeCall(call)}: ${status} ${text.slice(0, 200)} ${[...new Set(written)]}`);
    }
    return faults;
  }

  it("the count of writes notices a post", async () => {
    await table.admin.post("ZOWN", [{ ID: "NOTICED" }]);
    expect(await takeWrites()).toEqual(expect.arrayContaining(onCitus ? ["queues"] : ["state", "units"]));
  });

  it("every parser refuses damaged input, or takes it", { timeout: 900_000 }, async () => {
    const calls = (await parserInputs(table)).flatMap(([whole, callOf]) => damage(whole, perParser).map(callOf));
    expect(await faultsOf(calls)).toEqual([]);
  });

  it("every route refuses malformed parameters and bodies, or takes them", { timeout: 900_000 }, async () => {
    // What destroys the fixtures comes last.
    const rank = ({ method, url }: Route) => (url.includes("/lab/") ? 3 : ({ GET: 0, DELETE: 2 }[method] ?? 1));
    const routes = table.routes.filter(({ method }) => method !== "HEAD").sort((a, b) => rank(a) - rank(b));
    const calls = (first: number, last: number) =>
      routes
        .filter((route) => rank(route) >= first && rank(route) <= last)
        .flatMap((route) => someOf([...malformedCalls(table, route)], perRoute));
    const readingBack = routes.filter((route) => rank(route) === 0).map((route) => table.callOf(route));
    expect(await faultsOf([...calls(0, 1), ...readingBack, ...calls(2, 3)])).toEqual([]);
  });
}

function* malformedCalls(table: RouteTable, route: Route): Generator<Call> {
  const call = table.callOf(route);
  for (const [, name = "*"] of route.url.matchAll(/:(\w+)|\*/g)) {
    for (const text of [...awkwardTexts.map(encode), "%", "%ED%A0%80", "2147483648"])
      yield table.callOf(route, { [name]: text });
  }
  for (const [name, schema] of Object.entries(route.query?.properties ?? {})) {
    for (const value of [...spoil(schema, name), 2 ** 31, 1e15 - 1])
      yield { ...call, path: `${call.path}?${name}=${encode(String(value))}` };
    yield { ...call, path: `${call.path}?${name}=1&${name}=2` };
  }
  if (route.body) for (const body of spoil(route.body)) yield { ...call, body: JSON.stringify(body) };
  for (const name of ["accept", "accept-encoding", "content-type", "content-encoding", "idempotency-key", "prefer"]) {
    yield { ...call, headers: { ...call.headers, [name]: `;=,"\xff/${"a".repeat(3000)}` } };
  }
  if (route.method === "GET") return;
  for (const type of ["application/json", ...route.rawTypes]) {
    for (const body of ["", "{", "[".repeat(50_000), Buffer.of(0xff, 0xfe, 0)])
      yield { ...call, body, headers: { "content-type": type } };
  }
}

/** A sound input for each parser, and how it gets there. */
async function parserInputs({ admin }: RouteTable): Promise<[Buffer, (input: Buffer) => Call][]> {
  const fixture = (name: string) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));
  await admin.define("ZTICKETS", JSON.parse(fixture("tickets/definition.json").toString()));
  const post =
    (type: string, name = "ZTICKETS", headers = {}) =>
    (body: Uint8Array): Call => ({
      method: "POST",
      path: `/v1/datasources/${name}/changes`,
      body,
      headers: { "content-type": type, ...headers },
    });
  const get = (start: string) => (input: Buffer) => ({ method: "GET", path: start + encode(input.toString()) });
  const postFile = post("application/octet-stream");
  await send(admin, postFile(fixture("tickets/clean.csv")));
  const exported = await fetch(`${admin.url}/v1/datasources/ZTICKETS/rows?format=xlsx`, { headers: admin.headers });
  const workbook = Buffer.from(await exported.arrayBuffer());
  const parts = unzipSync(workbook);
  const row = '{"ID":"A","DAY":"2027-01-04","TEXT":"\\u00fc\\n","AMOUNT":-1.5e1}';
  const files = ["clean.csv", "german-excel.csv", "gui-tabs-utf16.txt", "gui-unconverted.txt", "us-title-rows.csv"];
  const tracked = await admin.ok("GET", `${entitySet}?$format=json`, undefined, { prefer: "odata.track-changes" });
  const token = /D\d{14}_\d{9}/.exec(tracked.d.__delta)![0];
  const inputs: [Uint8Array | string, (input: Buffer) => Call][] = [
    [`[${row},${row}]`, post("application/json", "ZOWN")],
    [`${row}\n${row}\n`, post("application/x-ndjson", "ZOWN")],
    [gzipSync(row), post("application/x-ndjson", "ZOWN", { "content-encoding": "gzip" })],
    ...files.map((name): [Buffer, typeof postFile] => [fixture(`tickets/${name}`), postFile]),
    [workbook, postFile],
    ...Object.entries(parts)
      .filter(([name]) => /sheet|workbook|styles/.test(name))
      .map(([name, part]): [Uint8Array, typeof postFile] => [
        part,
        (xml) => postFile(zipSync({ ...parts, [name]: xml })),
      ]),
    [
      fixture("edmx/bw-sales.xml"),
      (body) => ({ ...post("application/xml")(body), path: "/v1/datasources/import?reset" }),
    ],
    ["(ID eq 'A' or not startswith(TEXT,'b')) and DAY ge datetime'2027-01-04T00:00:00'", get(`${entitySet}?$filter=`)],
    ["(ID='A')", get(entitySet)],
    ["ID,TEXT", get(`${entitySet}?$select=`)],
    [`'${token}'`, get(`${entitySet}?!deltatoken=`)],
    [`${token}_0000000002_0000000001_0000000001`, get(`${entitySet}?$skiptoken=`)],
    [
      "end-of-month-1m",
      (date) => ({
        method: "POST",
        path: "/v1/datasources/ZOWN/query",
        body: { selection: [{ field: "DAY", low: { date: date.toString() } }] },
      }),
    ],
  ];
  return inputs.map(([whole, callOf]) => [Buffer.from(whole), callOf]);
}

function damage(whole: Buffer, count: number): Buffer[] {
  const removed = fc.constantFrom(0, 0, 1, 1, 8, whole.length);
  const edit = fc.tuple(fc.noBias(fc.nat(whole.length)), removed, fc.constantFrom(...splinters));
  return fc
    .sample(fc.array(edit, { minLength: 1, maxLength: 2 }), { seed: whole.length, numRuns: count })
    .map((edits) =>
      edits.reduce(
        (bytes, [at, gone, splinter]) => Buffer.concat([bytes.subarray(0, at), splinter, bytes.subarray(at + gone)]),
        whole,
      ),
    );
}

function someOf<Item>(items: Item[], most: number): Item[] {
  if (items.length <= most) return items;
  return fc.sample(fc.noBias(fc.subarray(items, { minLength: most, maxLength: most })), {
    seed: items.length,
    numRuns: 1,
  })[0]!;
}

const encode = (text: string) => encodeURIComponent(text.toWellFormed());

function describeCall({ method, path, body = "", headers = {} }: Call) {
  const shown =
    body instanceof Uint8Array
      ? JSON.stringify(Buffer.from(body).toString("latin1"))
      : typeof body === "string"
        ? body
        : JSON.stringify(body);
  return `${method} ${path} ${JSON.stringify(headers)} ${shown}`.replace(/(.)\1{30,}/g, "$1…").slice(0, 700);
}
