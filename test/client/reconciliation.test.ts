import { expect, test } from "vitest";
import { OdpClient } from "../../src/client/client.ts";
import { useProvider } from "../support/provider.ts";
import { defineOrders, orders, someOrders } from "./orders.ts";

const provider = useProvider();

async function sourceOf(count: number, definition = orders) {
  const client = new OdpClient({ url: provider.url });
  const name = await defineOrders(client, count, definition);
  const compare = (...given: [Parameters<OdpClient["reconciliations"]["run"]>[1], object?]) =>
    client.reconciliations.run(name, ...given);
  return { client, name, compare, rows: await client.datasources.rows(name) };
}

test("finds what is missing, extra, held twice and different, in any order", async () => {
  const { compare, rows } = await sourceOf(4);
  const [, second, third, fourth] = rows;
  const changed = { ...third, AMOUNT: "8.51", DAY: "20270104", TEXT: 'a\t"b"' };
  expect(await compare([fourth!, changed, { ...second, ID: "9" }, second!, fourth!])).toEqual({
    equal: false,
    sourceRows: 4,
    consumerRows: 5,
    matching: 2,
    missing: 1,
    extra: 2,
    different: 1,
    differentFields: { TEXT: 1, DAY: 1, AMOUNT: 1 },
    uncomparedFields: [],
    warnings: [],
    examples: {
      missing: [{ key: { ID: "000001" } }],
      extra: [
        { key: { ID: "000004" }, repeated: true },
        { key: { ID: "000009" }, repeated: false },
      ],
      different: [
        {
          key: { ID: "000003" },
          fields: [
            { field: "TEXT", source: "order 3", consumer: 'a\t"b"' },
            { field: "DAY", source: null, consumer: "2027-01-04" },
            { field: "AMOUNT", source: "8.50", consumer: "8.51" },
          ],
        },
      ],
    },
  });
});

test("compares values rather than notations, and names the fields it was not given", async () => {
  const { compare } = await sourceOf(2);
  const file = { body: "amount;id\n8,5;1\n8,50;02\n", contentType: "text/csv" };
  expect(await compare(file)).toMatchObject({ equal: true, matching: 2, uncomparedFields: ["TEXT", "DAY"] });
});

test("finds no difference in values that were stored before their field gained decimals", async () => {
  const { client, name, compare } = await sourceOf(0);
  const define = (decimals: number) =>
    provider.define(`${name}?reset=true`, {
      fields: [
        { name: "ID", type: "INT4", key: true },
        { name: "RATE", type: "NUMERIC", length: 5 + decimals, decimals },
      ],
    });
  await define(1);
  await client.changes.post(name, [{ ID: 1, RATE: "1.5" }]);
  await define(2);
  expect(await compare(await client.datasources.rows(name))).toMatchObject({ equal: true, matching: 1 });
});

test("tells apart decimals that a float would not", async () => {
  const { client, name, compare } = await sourceOf(0);
  await client.changes.post(name, [{ ID: "1", AMOUNT: `${"9".repeat(29)}.98` }]);
  expect(await compare([{ ID: "1", AMOUNT: `${"9".repeat(29)}.99` }])).toMatchObject({ different: 1 });
});

test("takes a selection and fields, or a subscription's, and moves no pointer", async () => {
  const { client, name, compare } = await sourceOf(4);
  const scope = { selection: [{ field: "ID", option: "LE" as const, low: "2" }], fields: ["AMOUNT"] };
  const held = someOrders(3).map((row) => ({ ...row, TEXT: "not compared" }));
  expect(await compare(held, scope)).toMatchObject({ matching: 2, extra: 1, missing: 0, different: 0 });
  const { id } = await client.subscriptions.create({ datasource: name, subscriber: "A", initialData: false, ...scope });
  await client.changes.post(name, [{ ID: "1", AMOUNT: "1" }]);
  expect(await compare(held, { subscription: id })).toMatchObject({ extra: 1, different: 1, pendingRows: 1 });
  const other = await sourceOf(0);
  await expect(other.compare([], { subscription: id })).rejects.toThrow(`is to ${name}`);
});

test("shows nothing of a field that is not transferred", async () => {
  const fields = orders.fields.map((field) => ({ ...field, transfer: field.name !== "TEXT" }));
  const { compare } = await sourceOf(1, { fields });
  expect(await compare([{ ID: "1", TEXT: "a guess", AMOUNT: "8.5" }])).toMatchObject({ equal: true });
  await expect(compare([], { fields: ["TEXT"] })).rejects.toThrow("does not transfer");
});

test("counts the copies of a row where there is no key", async () => {
  const { client, name, compare, rows } = await sourceOf(2, {
    fields: orders.fields.map((field) => ({ ...field, key: false })),
  });
  await client.changes.post(name, someOrders(1));
  expect(await compare([rows[0]!, rows[1]!, rows[0]!])).toMatchObject({ equal: true, matching: 3 });
  expect(await compare([rows[0]!, rows[1]!, rows[1]!])).toMatchObject({ missing: 1, extra: 1, matching: 2 });
});

test("can leave out rows that sum to zero", async () => {
  const { compare, rows } = await sourceOf(1);
  const held = [...rows, { ID: "2", AMOUNT: "0" }];
  expect([(await compare(held)).extra, (await compare(held, { ignoreZeroRows: true })).extra]).toEqual([1, 0]);
});

test("refuses a log of changes, and a selection that is not JSON", async () => {
  const { name, compare } = await sourceOf(1);
  await expect(compare([{ ID: "1", ODQ_CHANGEMODE: "D" }])).rejects.toThrow("send the rows that the consumer holds");
  const answer = await provider.call("POST", `/v1/datasources/${name}/reconciliations?selection=ID`, []);
  expect([answer.status, answer.body.detail]).toEqual([400, expect.stringContaining("is not JSON")]);
});

test("is exact for more rows than it keeps in memory", async () => {
  const { client, name, compare } = await sourceOf(0);
  const rows = someOrders(6000).map((row) => ({ ...row, TEXT: `${row.ID} ${"größer ".repeat(140)}.` }));
  await client.changes.post(name, rows);
  const held = rows.slice(100).map((row, at) => (at % 100 === 0 ? { ...row, AMOUNT: "1" } : row));
  const found = await compare([...held.reverse(), ...someOrders(7, 7000)]);
  expect(found).toMatchObject({ missing: 100, different: 59, extra: 7, matching: 5841 });
  expect(found.examples.missing.map(({ key }) => Number(key.ID))).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
});

test.each([
  [false, { matching: 3, extra: 0 }],
  [true, { matching: 2, extra: 1 }],
])("with snapshot %s, a row that left a file counts as its subscribers see it", async (snapshot, expected) => {
  const [name, file] = [`ZDAILY_${snapshot}`, `daily-${snapshot}.csv`];
  const upload = (text) => provider.ok("PUT", `/v1/files/${file}`, text, { "content-type": "text/csv" });
  const fields = [
    { name: "ID", type: "INT4", key: true },
    { name: "NOTE", type: "STRING" },
  ];
  await upload("ID,NOTE\n1,old\n2,old\n");
  await provider.define(name, { fields, source: { kind: "file", file, snapshot } });
  await provider.pull(await provider.subscribe(name));
  await upload("ID,NOTE\n2,new\n3,new\n");
  const held = ["old", "new", "new"].map((NOTE, at) => ({ ID: at + 1, NOTE }));
  const found = await provider.ok("POST", `/v1/datasources/${name}/reconciliations`, held);
  expect(found).toMatchObject({ ...expected, missing: 0, different: 0 });
});
