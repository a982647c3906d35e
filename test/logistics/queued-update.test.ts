import { expect, test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { define, fields, histories, ids, MovableClock, numbered, postRounds, queued, waiting } from "./fixtures.ts";

const clock = new MovableClock();
const api = useProvider({ clock });
const path = (name, rest = "") => `/v1/datasources/${name}${rest}`;
const run = (name) => api.ok("POST", path(name, "/collective-runs"));

test("postings wait outside state, init and delta until a collective run moves them in order", async () => {
  const name = await define(api, { source: queued });
  const subscription = await api.subscribe(name);
  const rows = [{ ID: 2, AREA: "a\tb" }, { ID: 1 }, { ID: 2, AMOUNT: 5 }, { ID: 1, ODQ_CHANGEMODE: "D" }, { ID: 2 }];
  expect(await api.call("POST", path(name, "/changes"), rows)).toMatchObject({ status: 202, body: { queued: 5 } });
  expect([await api.state(name), await api.pull(subscription), await waiting(api, name)]).toEqual([[], [], 5]);

  expect(await run(name)).toMatchObject({ postings: 5, created: 2, updated: 1, deleted: 1, unchanged: 1 });
  expect((await api.pull(subscription)).map((row) => row.ODQ_CHANGEMODE + row.ID)).toEqual(["C2", "C1", "U2", "D1"]);
  expect(await api.state(name)).toEqual([{ ID: 2, AREA: "a\tb", AMOUNT: "5" }]);
  expect([await waiting(api, name), (await run(name)).postings]).toEqual([0, 0]);
});

test.each([
  ["small", 3],
  ["large", 25_000],
])("a %s post with a bad row queues nothing, and one repeated with its key queues once", async (_, count) => {
  const name = await define(api, { source: queued });
  const rows = numbered(count, () => ({ AREA: "WEST", AMOUNT: "1234567" }));
  const send = (body) => api.call("POST", path(name, "/changes"), body, { "idempotency-key": "k" });
  expect((await send([...rows, { ID: "x" }])).body.code).toBe("invalid-rows");
  for (const answer of await Promise.all([send(rows), send(rows)])) {
    expect(answer).toMatchObject({ status: 202, body: { queued: count } });
  }
  expect((await send([{ ID: 1 }])).body.code).toBe("idempotency-conflict");
  expect(await waiting(api, name)).toBe(count);
});

test("a DataSource without a key keeps the order of its rows", async () => {
  const name = await define(api, { source: queued, fields: [{ name: "ID", type: "INT4" }] });
  await api.post(name, numbered(50));
  await run(name);
  expect(await api.state(name)).toEqual(numbered(50));
});

test("overlapping runs keep each key's changes in order, and no commit splits a post", async () => {
  const name = await define(api, { source: queued });
  const subscription = await api.subscribe(name, { initialData: false });
  await postRounds(api, name, 3300, [1, 2, 3, 4]);
  const [first, second] = await Promise.all([run(name), run(name), postRounds(api, name, 3300, [5])]);
  expect(first.postings + second.postings + (await run(name)).postings).toBe(16_500);
  const request = await api.open(subscription);
  expect(histories(await api.fetch(request))).toEqual({ "1 2 3 4 5": 3300 });
  const commitEnds = new Map();
  for (const { tsn, to } of (await api.get(request.links.units)).items) {
    commitEnds.set(tsn, Math.max(to, commitEnds.get(tsn) ?? 0));
  }
  expect(commitEnds.size).toBeGreaterThan(1);
  expect([...commitEnds.values()].filter((end) => end % 3300 !== 0)).toEqual([]);
});

test("a schedule starts collective runs", async () => {
  const name = await define(api, { source: { ...queued, schedule: "0 * * * *" } });
  await api.post(name, numbered(2));
  clock.advance(1);
  const runs = async () => (await api.get(path(name, "/collective-runs"))).items;
  await expect.poll(runs, { timeout: 10_000 }).toMatchObject([{ trigger: "schedule", postings: 2 }]);
  for (const source of [
    { ...queued, schedule: "hourly" },
    { kind: "push", schedule: "0 * * * *" },
  ]) {
    expect((await api.call("PUT", path(name), { fields, source })).status).toBe(400);
  }
});

async function withOverflow() {
  const name = await define(api, { source: queued, deltaProcess: "ADD" });
  await api.post(name, [{ ID: 1, AMOUNT: 9_000_000 }, { ID: 1, AMOUNT: -9_000_000 }, { ID: 2 }]);
  const { status, body } = await api.call("POST", path(name, "/collective-runs"));
  expect([status, body.code, await waiting(api, name)]).toEqual([409, "undeliverable-posting", 3]);
  expect(body.errors).toMatchObject([{ posting: 2, field: "AMOUNT" }]);
  return name;
}

test("an undeliverable posting fails the run and waits until it is discarded", async () => {
  const name = await withOverflow();
  expect((await api.get(path(name, "/collective-runs"))).items).toMatchObject([{ status: "failed" }]);
  const posting = await api.get(path(name, "/waiting-postings/2"));
  expect(posting.row).toEqual({ ID: "1", AMOUNT: "-9000000" });
  expect(await api.ok("DELETE", path(name, "/waiting-postings/2"))).toEqual(posting);
  expect((await api.call("DELETE", path(name, "/waiting-postings/2"))).status).toBe(404);
  expect((await run(name)).postings).toBe(2);
});

test("or until its field is widened", async () => {
  const name = await withOverflow();
  await api.define(name, { source: queued, deltaProcess: "ADD", fields: fields.with(2, { ...fields[2], length: 9 }) });
  expect((await run(name)).postings).toBe(3);
});

test("waiting postings can be paged through, and discarded by range", async () => {
  const name = await define(api, { source: queued });
  await api.post(name, numbered(5));
  expect(await api.ok("DELETE", path(name, "/waiting-postings?from=2&to=3"))).toEqual({ discarded: 2 });
  const first = await api.get(path(name, "/waiting-postings?limit=2"));
  const second = await api.get(path(name, `/waiting-postings?limit=2&cursor=${first.next}`));
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual([1, 4, 5]);
  expect(second.next).toBeNull();
});

test("waiting postings follow a change of the definition", async () => {
  const name = await define(api, { source: queued });
  await api.post(name, [
    { ID: 1, AREA: "N", AMOUNT: 3 },
    { ID: 2 },
    { ID: 1, AREA: "S" },
    { ID: 2, ODQ_CHANGEMODE: "D" },
  ]);
  const note = { name: "NOTE", type: "STRING" };
  await api.define(name, { source: queued, fields: [note, ...fields] });
  await api.post(name, [{ ID: 1, NOTE: "late" }]);
  const rescaled = { source: queued, fields: [note, fields[0], { ...fields[2], decimals: 2 }] };
  expect((await api.call("PUT", path(name), rescaled)).body.code).toBe("incompatible-change");
  await api.ok("PUT", path(name, "?reset=true"), rescaled);
  await run(name);
  expect(await api.state(name)).toEqual([{ NOTE: "late", ID: 1, AMOUNT: "3.00" }]);
});

test("a reset that drops the state remembers the idempotency keys of just the posts that still wait", async () => {
  const name = await define(api, { source: queued });
  const send = (key, row) => api.ok("POST", path(name, "/changes"), [row], { "idempotency-key": key });
  await send("moved", { ID: 1, AREA: "WEST" });
  await run(name);
  await send("waiting", { ID: 2, AREA: "N" });
  const narrow = { source: queued, fields: fields.with(1, { ...fields[1], length: 1 }) };
  await api.ok("PUT", path(name, "?reset=true"), narrow);
  await send("waiting", { ID: 2, AREA: "N" });
  await send("moved", { ID: 1, AREA: "W" });
  expect(await run(name)).toMatchObject({ postings: 2, created: 2 });
});

test.each([
  ["direct update", { source: { kind: "push" } }],
  ["a field too short for one", { fields: fields.with(1, { ...fields[1], length: 1 }) }],
  ["another key", { fields: fields.with(1, { ...fields[1], key: true }) }],
  ["a delta process without deletes", { deltaProcess: "AIM" }],
])("while postings wait, %s is refused even with a reset", async (_, change) => {
  const name = await define(api, { source: queued });
  await api.post(name, [
    { ID: 1, AREA: "WEST" },
    { ID: 2, ODQ_CHANGEMODE: "D" },
  ]);
  const { body } = await api.call("PUT", path(name, "?reset=true"), { source: queued, fields, ...change });
  expect(body.detail).toMatch(/has 2 waiting postings.*collective-runs/);
  await run(name);
  expect(ids(await api.state(name))).toEqual([1]);
});
