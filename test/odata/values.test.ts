import fc from "fast-check";
import { expect, test } from "vitest";
import { type Json, useProvider } from "../support/provider.ts";
import { everyType, filledRow, Gateway } from "./gateway.ts";
import { all, parseXml, propertiesOf } from "./xml.ts";

const provider = useProvider();
const entriesOf = async (gateway: Gateway) => all(parseXml((await gateway.call(gateway.set)).body), "entry");
const untracked = { ODQ_CHANGEMODE: "", ODQ_ENTITYCNTR: "0" };

test("every type is formatted as Gateway formats it, in JSON and in Atom", async () => {
  const gateway = await Gateway.define(provider, [filledRow, { ID: "B", POSNR: 0 }], { fields: everyType });
  const uri = `${gateway.root}${gateway.set}(ID='A',POSNR='004711')`;
  const filled = {
    ID: "A",
    POSNR: "004711",
    DAY: "/Date(1798761600000)/",
    TIME: "PT08H05M09S",
    AMOUNT: "8.50",
    WAERS: "EUR",
    WEIGHT: "-1.500",
    MEINS: "KG",
    SHORT: "20270104101500",
    LONG: "20270104101500.1234560",
    COUNT: -7,
    BIG: "9007199254740993",
    RATIO: "1e+21",
    GUID: "00FF",
    _BIC_NOTE: "a note",
    ...untracked,
  };
  const initial = {
    DAY: null,
    TIME: "PT00H00M00S",
    AMOUNT: "0.00",
    WAERS: "",
    SHORT: "0",
    LONG: "0.0000000",
    BIG: "0",
  };
  const rows = await gateway.rows("");
  expect(JSON.stringify(rows[0])).toBe(
    JSON.stringify({ __metadata: { id: uri, uri, type: `Z_${gateway.name}_SRV.${gateway.set}` }, ...filled }),
  );
  expect(rows[1]).toMatchObject(initial);
  const entries = (await entriesOf(gateway)).map(propertiesOf);
  expect(entries[0]).toEqual({ ...filled, DAY: "2027-01-01T00:00:00", COUNT: "-7" });
  expect(entries[1]).toMatchObject(initial);
});

test("a source without a key has every property in its entity URIs, and they resolve", async () => {
  const fields = everyType.map((field) => ({ ...field, key: false }));
  const gateway = await Gateway.define(provider, [filledRow, { ID: "B" }], { fields });
  const { rows } = await gateway.init();
  expect(rows[0].__metadata.uri.slice(gateway.root.length)).toBe(
    `${gateway.set}(ID='A',POSNR='004711',DAY=datetime'2027-01-01T00%3A00%3A00',TIME=time'PT08H05M09S',AMOUNT=8.50M,WAERS='EUR',` +
      "WEIGHT=-1.500M,MEINS='KG',SHORT=20270104101500M,LONG=20270104101500.1234560M,COUNT=-7,BIG=9007199254740993L," +
      "RATIO=1e%2B21d,GUID='00FF',_BIC_NOTE='a%20note',ODQ_CHANGEMODE='C',ODQ_ENTITYCNTR=1M)",
  );
  for (const { __metadata, ...row } of rows)
    expect(await gateway.json(__metadata.uri)).toMatchObject({ ...row, ...untracked });
});

test("dates from the year 1 to 9999 are the milliseconds that JavaScript counts", async () => {
  const any = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
  const edges = ["0001-01-01", "1900-03-01", "1969-12-31", "1970-01-01", "1970-01-02", "2000-02-29", "9999-12-31"];
  const days = [...edges, ...fc.sample(any, { seed: 3, numRuns: 500 }).map((date) => date.toISOString().slice(0, 10))];
  const gateway = await Gateway.define(
    provider,
    days.map((DAY) => ({ DAY })),
    { fields: [{ name: "DAY", type: "DATS" }] },
  );
  expect((await gateway.rows("")).map((row) => row.DAY)).toEqual(days.map((day) => `/Date(${Date.parse(day)})/`));
});

const awkward = [
  ...[
    "O'Neil",
    "''",
    '"quoted"',
    "a/b",
    "/../",
    "back\\slash",
    "100%",
    "%27",
    "%zz",
    "a+b c",
    " lead",
    "?x=1&y#z",
    ";v=2",
    "",
  ],
  ...[
    "')/$count",
    "',B='",
    "(",
    "<b>&amp;</b>",
    "]]>",
    "\t\n\r",
    "\u0000\u0001\u001f\u007f\u0085",
    "\ufffe\uffff",
    "\u2028",
  ],
  ...["Größe", "東京ｱ", "שלום", "😀"],
  ...fc.sample(fc.string({ unit: "binary", minLength: 1 }), { seed: 3, numRuns: 10 }),
];
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what XML cannot carry
const asXmlCarries = (text: string) => text.replace(/[\u0000-\u0008\u000b\u000c\u000e-\u001f\ufffe\uffff]/g, "\ufffd");

test.each([1, 2])("awkward text in %i key fields gives valid JSON, valid XML and URIs that resolve", async (keys) => {
  const fields = ["A", "B", "VALUE"].map((name, place) => ({ name, type: "STRING", key: place < keys, label: '<"&>' }));
  const gateway = await Gateway.define(
    provider,
    awkward.map((text) => ({ A: `k${text}`, B: `${text}k`, VALUE: text })),
    { fields },
  );
  const state = await provider.state(gateway.name);
  const [rows, entries] = [await gateway.rows(""), await entriesOf(gateway)];
  expect(rows).toMatchObject(state);
  expect(rows).toHaveLength(awkward.length);
  expect(entries.map((entry) => propertiesOf(entry).VALUE)).toEqual(state.map((row) => asXmlCarries(row.VALUE)));
  expect(entries.map((entry) => all(entry, "id")[0]!.text)).toEqual(rows.map((row) => row.__metadata.uri));
  expect(await Promise.all(rows.map((row: Json) => gateway.json(row.__metadata.uri)))).toEqual(rows);
  expect(all(parseXml((await gateway.call("$metadata")).body), "Property")[0]!.attributes["sap:label"]).toBe('<"&>');
});

test("a $filter with awkward text survives in the links of both formats", async () => {
  const NAME = "a&b='c'+%#<";
  const gateway = await Gateway.define(
    provider,
    [1, 2, 3].map((ID) => ({ ID, NAME: ID > 1 ? NAME : "" })),
  );
  const query = `?$filter=${encodeURIComponent(`NAME eq '${NAME.replaceAll("'", "''")}'`)}`;
  const { rows, delta } = await gateway.init(1, query);
  expect([rows.length, (await gateway.load(delta)).rows, delta.split("'").length]).toEqual([2, [], 3]);
  const feed = parseXml((await gateway.call(gateway.set + query, { prefer: "odata.maxpagesize=1" })).body);
  expect((await gateway.json(feed.children.at(-1)!.attributes.href!)).results).toMatchObject([{ ID: 3 }]);
});

test("rows far larger than a chunk arrive whole", async () => {
  const rows = ["<".repeat(400_000), "x", "é'".repeat(100_000)].map((TEXT, ID) => ({ ID, TEXT }));
  const gateway = await Gateway.define(provider, rows, {
    fields: [
      { name: "ID", type: "INT4", key: true },
      { name: "TEXT", type: "STRING" },
    ],
  });
  expect(await gateway.rows("")).toMatchObject(rows);
  expect((await entriesOf(gateway)).map((entry) => propertiesOf(entry).TEXT)).toEqual(rows.map((row) => row.TEXT));
});

test.each(["gzip", "identity"])("a long delta with before images arrives whole as %s", async (encoding) => {
  const rows = Array.from({ length: 4000 }, (_, ID) => ({ ID, NAME: `name ${ID}`, AMOUNT: "1.00" }));
  const gateway = await Gateway.define(provider, rows, { deltaProcess: "ABR" });
  const subscription = await provider.subscribe(gateway.name, { initialData: false });
  const { delta } = await gateway.init();
  await gateway.post(rows.map((row) => ({ ...row, AMOUNT: "2.00" })));
  const format = (row: Json) => `${row.ID} ${row.NAME} ${row.AMOUNT} ${row.ODQ_ENTITYCNTR}`;
  const delivered = await gateway.load(delta, { "accept-encoding": encoding, prefer: "odata.maxpagesize=7001" });
  expect(delivered.rows.map(format)).toEqual((await provider.pull(subscription)).map(format));
});
