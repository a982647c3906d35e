import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { brief, defineOrders, orderFields, orders } from "../support/orders.ts";
import { useProvider } from "../support/provider.ts";

const api = useProvider();
const send = (name, body, headers?) => api.call("POST", `/v1/datasources/${name}/changes`, body, headers);
const asNdjson = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const ndjson = { "content-type": "application/x-ndjson" };

describe("posting changes", () => {
  it("upserts by key: a field left out stays, null resets, and changes to one key apply in order", async () => {
    const name = await defineOrders(api);
    await api.post(name, [
      { ID: "A", REGION: "EU", AMOUNT: 1 },
      { ID: "B", REGION: "US" },
    ]);
    const result = await api.post(name, [
      { id: "A", amount: 2 },
      { ID: "A", AMOUNT: "2.00" },
      { ID: "B", ODQ_CHANGEMODE: "D" },
      { ID: "B", AMOUNT: 3 },
      { ID: "B", AMOUNT: null },
      { ID: "C", ODQ_CHANGEMODE: "D" },
    ]);
    expect(result).toEqual({
      tsn: expect.stringMatching(/^\d{14}\.\d{9}$/),
      created: 1,
      updated: 2,
      deleted: 1,
      unchanged: 2,
    });
    expect(await api.state(name)).toEqual([
      { ID: "A", REGION: "EU", AMOUNT: "2.00" },
      { ID: "B", REGION: "", AMOUNT: "0.00" },
    ]);
  });

  it.each([
    ["NDJSON", '\ufeff{"ID":"A","AMOUNT":1.5}\r\n\r\n{"ID":"B"}', ndjson],
    ["CSV", "amount,ID\r\n1.5,A\r\n,B\r\n", { "content-type": "text/csv" }],
    ["gzipped JSON", gzipSync('[{"ID":"A","AMOUNT":1.5},{"ID":"B"}]'), { "content-encoding": "gzip" }],
  ])("takes %s", async (_format, body, headers) => {
    const name = await defineOrders(api);
    expect((await send(name, body, headers)).body).toMatchObject({ created: 2 });
    expect((await api.state(name)).map(({ AMOUNT }) => AMOUNT)).toEqual(["1.50", "0.00"]);
  });

  it.each([10, 80_000])("stores nothing of a post of %i rows whose last is bad", async (count) => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    const answer = await send(name, asNdjson([...orders(count), { ID: "X", COLOUR: "red" }]), ndjson);
    expect(answer.headers.get("content-type")).toContain("application/problem+json");
    expect(answer.body).toMatchObject({ code: "invalid-rows", errors: [{ row: count + 1, field: "COLOUR" }] });
    expect(await api.state(name)).toEqual([]);
    expect(await api.pull(subscription)).toEqual([]);
  });

  it("applies changes to one key in order across the batches of a large post", async () => {
    const name = await defineOrders(api);
    const rows = Array.from({ length: 50_000 }, (_, step) => ({ ID: `K${step % 7}`, AMOUNT: step }));
    expect(await api.post(name, rows)).toMatchObject({ created: 7, updated: 49_993 });
    expect((await api.state(name)).map(({ AMOUNT }) => Number(AMOUNT)).sort()).toEqual(
      rows.slice(-7).map(({ AMOUNT }) => AMOUNT),
    );
  });

  it("lists the first 100 errors", async () => {
    const answer = await send(await defineOrders(api), Array(500).fill({ AMOUNT: 1 }));
    expect(answer.body.errors).toHaveLength(100);
    expect(answer.body.errors[0]).toMatchObject({ row: 1, field: "ID", message: expect.stringContaining("key") });
  });

  it.each([
    ["[{", {}, 400, "not valid JSON"],
    ['{"ID":"A"}', {}, 400, "array of rows"],
    ["[1]", {}, 422, "must be an object"],
    ['[{"ID":"A","id":"B"}]', {}, 422, "twice"],
    ['[{"ID":""}]', {}, 422, "needs its key"],
    ['[{"ID":"A","ODQ_CHANGEMODE":"X"}]', {}, 422, "ODQ_CHANGEMODE"],
    ['[{"ID":"A","ODQ_CHANGEMODE":"U","ODQ_ENTITYCNTR":-1}]', {}, 422, "before image"],
    ['{"ID":"A"}\n{"ID"', ndjson, 400, "Row 2"],
    [Buffer.from('[{"ID":"\xf6"}]', "latin1"), {}, 400, "UTF-8"],
    ["not gzip", { "content-encoding": "gzip" }, 400, "did not arrive whole"],
    [
      "[]",
      { "content-type": "application/x-www-form-urlencoded" },
      415,
      "curl -X POST -H 'Content-Type: application/json'",
    ],
  ])("refuses %s and says why", async (body, headers, status, cause) => {
    const name = await defineOrders(api);
    expect((await send(name, body, headers)).body).toMatchObject({ status, detail: expect.stringContaining(cause) });
    expect(await api.state(name)).toEqual([]);
  });

  it("keeps the neighbours of a failing post in a shared commit", async () => {
    const name = await defineOrders(api, { deltaProcess: "NEWD" });
    await api.post(name, [{ ID: "OLD" }]);
    const posts = orders(40).map((row, index) => (index % 4 === 0 ? [row, { ID: "OLD", AMOUNT: 9 }] : [row]));
    const answers = await Promise.all(posts.map((rows) => send(name, rows)));
    expect(answers.map(({ status }) => status)).toEqual(posts.map((rows) => (rows.length > 1 ? 422 : 200)));
    expect(await api.state(name)).toHaveLength(31);
    expect(new Set(answers.map(({ body }) => body.tsn)).size).toBeLessThan(30);
  });

  it("keeps acknowledged rows and pointers over a restart", async () => {
    const name = await defineOrders(api);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, orders(3));
    await api.restart();
    expect(await api.pull(subscription)).toHaveLength(3);
  });
});

describe("an idempotency key", () => {
  const keyless = { fields: [{ name: "ID", type: "CHAR", length: 10 }, orderFields[2]] };

  it.each([2, 40_000])("applies a post of %i rows once, however often and concurrently it is sent", async (count) => {
    const name = await defineOrders(api, keyless);
    const again = () => send(name, orders(count), { "idempotency-key": "k" });
    const answers = [...(await Promise.all([again(), again(), again()])), await again()];
    expect(new Set(answers.map(({ body }) => JSON.stringify(body))).size).toBe(1);
    expect((await api.get(`/v1/queues/${name}`)).rows).toBe(count);
  });

  it("is refused for another body, is free after a failure, and belongs to one DataSource", async () => {
    const [name, other] = [await defineOrders(api, keyless), await defineOrders(api, keyless)];
    const headers = { "idempotency-key": "k" };
    expect((await send(name, [{ AMOUNT: "x" }], headers)).status).toBe(422);
    expect((await send(name, orders(1), headers)).status).toBe(200);
    expect((await send(name, orders(2), headers)).body).toMatchObject({ status: 422, code: "idempotency-conflict" });
    expect((await send(other, orders(2), headers)).body).toMatchObject({ created: 2 });
  });
});

describe("delta processes", () => {
  const changes = [
    { ID: "A", REGION: "EU", AMOUNT: 10 },
    { ID: "A", AMOUNT: 12.5 },
    { ID: "A", REGION: "US" },
    { ID: "A", ODQ_CHANGEMODE: "D" },
  ];
  const aimd = ["C/1 A EU 10.00", "U/1 A EU 12.50", "U/1 A US 12.50", "D/-1 A  0.00"];
  const add = ["U/0 A EU 10.00", "U/0 A EU 2.50", "U/0 A EU -12.50", "U/0 A US 12.50", "U/0 A US -12.50"];

  it.each([
    ["AIMD", 4, aimd],
    ["AIED", 4, aimd],
    ["AIM", 3, aimd.slice(0, 3)],
    ["AIE", 3, aimd.slice(0, 3)],
    ["NEWD", 1, aimd.slice(0, 1)],
    ["NEWE", 1, aimd.slice(0, 1)],
    ["ADD", 4, add],
    ["ADDD", 4, add],
    [
      "ABR",
      4,
      [
        "C/1 A EU 10.00",
        "U/-1 A EU -10.00",
        "U/1 A EU 12.50",
        "U/-1 A EU -12.50",
        "U/1 A US 12.50",
        "D/-1 A US -12.50",
      ],
    ],
  ])("%s delivers its images and refuses what it cannot deliver", async (deltaProcess, accepted, images) => {
    const name = await defineOrders(api, { deltaProcess });
    const subscription = await api.subscribe(name, { initialData: false });
    const statuses = [];
    for (const row of changes) statuses.push((await send(name, [row])).status);
    expect(statuses).toEqual(changes.map((_, index) => (index < accepted ? 200 : 422)));
    const request = await api.open(subscription);
    expect(request.rows).toBe(images.length);
    expect(brief(await api.fetch(request))).toEqual(images);
  });

  it("refuses a post whose image would overflow its field", async () => {
    const fields = [orderFields[0], { name: "N", type: "INT2", keyFigure: true }];
    const [abr, additive] = [
      await defineOrders(api, { deltaProcess: "ABR", fields }),
      await defineOrders(api, { deltaProcess: "ADD", fields }),
    ];
    expect((await send(abr, [{ ID: "A", N: -32768 }])).body.detail).toContain("negative");
    await api.post(additive, [{ ID: "A", N: -30000 }]);
    expect((await send(additive, [{ ID: "A", N: 30000 }])).body.detail).toContain("difference");
    expect(await api.state(additive)).toEqual([{ ID: "A", N: -30000 }]);
  });

  it("gives no delta for a change to a field that is not transferred", async () => {
    const name = await defineOrders(api, {
      fields: [orderFields[0], { ...orderFields[1], transfer: false }, orderFields[2]],
    });
    await api.post(name, [{ ID: "A", REGION: "EU" }]);
    const subscription = await api.subscribe(name, { initialData: false });
    await api.post(name, [
      { ID: "A", REGION: "US" },
      { ID: "B", REGION: "US" },
    ]);
    expect(brief(await api.pull(subscription))).toEqual(["C/1 B 0.00"]);
  });
});
