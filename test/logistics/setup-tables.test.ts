import { expect, test } from "vitest";
import { Gateway } from "../odata/gateway.ts";
import { useProvider } from "../support/provider.ts";
import { define, fields, ids, MovableClock, numbered, queued } from "./fixtures.ts";

const clock = new MovableClock();
const api = useProvider({ clock });
const source = { kind: "push", initFrom: "setup" };
const table = (name) => `/v1/datasources/${name}/setup-table`;
const between = (low, high) => [{ field: "ID", option: "BT", low, high }];
const fill = (name, selection?) => api.ok("PUT", table(name), selection && { selection });
const full = (name, selection?) => api.call("POST", `/v1/datasources/${name}/requests`, { selection });

async function withRows(count = 10, definition = {}) {
  const name = await define(api, { source, ...definition });
  await api.post(name, numbered(count));
  return name;
}

test("an empty setup table refuses init and full requests with the remedy, and stores no request", async () => {
  const name = await withRows();
  await fill(name);
  await api.ok("DELETE", table(name));
  expect(await api.get(table(name))).toMatchObject({ status: "empty", rows: 0, filledAt: null });
  const { id } = await api.subscribe(name);
  for (const { status, body } of [await full(name), await api.call("POST", `/v1/subscriptions/${id}/requests`)]) {
    expect([status, body.code]).toEqual([409, "setup-table-empty"]);
    expect(body.detail).toContain(`PUT ${table(name)}`);
  }
  expect((await api.get(`/v1/requests?datasource=${name}`)).items).toEqual([]);
});

test("a fill replaces the table, later postings leave it alone, and a request shows the fill", async () => {
  const name = await withRows();
  await fill(name);
  const { filledAt } = await fill(name, between(3, 5));
  await api.post(name, [{ ID: 4, ODQ_CHANGEMODE: "D" }]);
  const request = (await full(name, between(4, 5))).body;
  expect(ids(await api.fetch(request))).toEqual([4, 5]);
  expect(request.details.setupTable).toEqual({ filledAt, selection: between(3, 5), rows: 3 });
});

test("a request for more than was filled is refused", async () => {
  const name = await withRows();
  await fill(name, between(3, 5));
  for (const wider of [undefined, between(3, 6), [{ field: "AREA", low: "N" }]]) {
    expect((await full(name, wider)).body).toMatchObject({ code: "setup-table-too-narrow", filledWith: between(3, 5) });
  }
});

test("what is posted between fill and init comes in the first delta, though a reorganization runs", async () => {
  const name = await withRows(3);
  await fill(name);
  await api.post(name, [{ ID: 4 }, { ID: 1, AMOUNT: 7 }, { ID: 2, ODQ_CHANGEMODE: "D" }]);
  clock.advance(6 * 24);
  await api.reorganize({ recoveryHours: 0 });
  const subscription = await api.subscribe(name);
  expect(ids(await api.pull(subscription))).toEqual([1, 2, 3]);
  const delta = await api.pull(subscription);
  expect(delta.map((row) => `${row.ODQ_CHANGEMODE}${row.ID}`)).toEqual(["C4", "U1", "D2"]);
});

test("init plus delta equals the source when the fill runs among postings", async () => {
  const name = await withRows(3000, { deltaProcess: "ABR" });
  let filled = false;
  const posting = (async () => {
    for (let ID = 1; !filled; ID++) await api.post(name, [{ ID, AMOUNT: ID }]);
  })();
  for (let round = 0; round < 3; round++) await fill(name);
  filled = true;
  await posting;
  const subscription = await api.subscribe(name);
  const sum = (rows) => rows.reduce((total, row) => total + Number(row.AMOUNT), 0);
  expect(sum(await api.pull(subscription)) + sum(await api.pull(subscription))).toBe(sum(await api.state(name)));
});

test("an init refills a fill older than seven days with its selection, while a full request reads it as it is", async () => {
  const name = await withRows(3);
  const old = await fill(name, between(2, 9));
  clock.advance(7 * 24 + 1);
  await api.post(name, [{ ID: 4 }]);
  expect(ids(await api.fetch((await full(name, between(2, 9))).body))).toEqual([2, 3]);
  const subscription = await api.subscribe(name, { selection: between(3, 9) });
  expect(ids(await api.pull(subscription))).toEqual([3, 4]);
  expect(await api.pull(subscription)).toEqual([]);
  const refilled = await api.get(table(name));
  expect(refilled).toMatchObject({ rows: 3, selection: between(2, 9) });
  expect(refilled.filledAt > old.filledAt).toBe(true);
});

test("a repair touches neither an open init nor the changes that must follow it", async () => {
  const name = await withRows();
  await fill(name);
  await api.post(name, [{ ID: 11 }]);
  const subscription = await api.subscribe(name);
  const init = await api.open(subscription);
  await fill(name, between(1, 2));
  const repair = (await full(name, between(1, 2))).body;
  expect(await api.fetch(repair)).toHaveLength(2);
  await api.confirm(repair);
  await api.reorganize({ recoveryHours: 0 });
  expect(await api.fetch(init)).toHaveLength(10);
  await api.confirm(init);
  expect(ids(await api.pull(subscription))).toEqual([11]);
});

test("waiting postings are in no fill, and reach the first delta by their run", async () => {
  const name = await withRows(2, { source: { ...queued, ...source } });
  expect(await fill(name)).toMatchObject({ status: "filled", rows: 0 });
  await api.ok("POST", `/v1/datasources/${name}/collective-runs`);
  const subscription = await api.subscribe(name);
  expect(await api.pull(subscription)).toEqual([]);
  expect(ids(await api.pull(subscription))).toEqual([1, 2]);
});

test("a new field keeps the fill, and a change that makes it stale empties it", async () => {
  const name = await withRows(1);
  await fill(name);
  const wider = [{ name: "NOTE", type: "STRING" }, ...fields];
  await api.define(name, { source, fields: wider });
  expect(await api.fetch((await full(name)).body)).toMatchObject([{ NOTE: "", ID: 1 }]);

  await api.ok("PUT", `/v1/datasources/${name}?reset=true`, { source, fields: fields.toSpliced(1, 1) });
  expect((await full(name)).body.code).toBe("setup-table-empty");
  await fill(name);
  await api.define(name, { fields: fields.toSpliced(1, 1) });
  expect((await api.call("GET", table(name))).body.code).toBe("wrong-source-kind");
  await api.define(name, { source, fields: fields.toSpliced(1, 1) });
  expect((await api.get(table(name))).status).toBe("empty");
});

test("a DataSource without a key cannot have one", async () => {
  const { body } = await api.call("PUT", "/v1/datasources/ZKEYLESS", { source, fields: fields.slice(1) });
  expect(body.detail).toContain("A setup table needs a key");
});

test("an initial load's token brings what followed the fill, however late it is read", async () => {
  const name = await withRows();
  await fill(name);
  await api.post(name, [{ ID: 11 }]);
  const gateway = new Gateway(api, name);
  const { delta } = await gateway.init();
  clock.advance(8 * 24);
  await api.reorganize();
  expect(ids((await gateway.load(delta)).rows)).toEqual([11]);
});

test("a repair's fill takes the same dates and variables as its request", async () => {
  const name = await define(api, { source, fields: [...fields, { name: "DAY", type: "DATS" }] });
  const today = clock.now().toISOString().slice(0, 10);
  await api.post(name, [
    { ID: 1, DAY: "2001-01-01" },
    { ID: 2, DAY: today },
    { ID: 3, DAY: today },
  ]);
  const selection = [{ field: "DAY", option: "GE", low: { date: "today-7d" } }, ...between(1, { variable: "last" })];
  const repair = { selection, variables: { last: 2 } };
  await api.ok("PUT", table(name), repair);
  expect(ids(await api.fetch(await api.ok("POST", `/v1/datasources/${name}/requests`, repair)))).toEqual([2]);
});
