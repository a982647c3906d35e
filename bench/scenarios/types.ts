import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { type Bench, rate } from "../harness/bench.ts";
import { ODataReader } from "../harness/odata-reader.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { type BodyFormat, type Row, serialize } from "../harness/orders.ts";

const types = ["BOOLEAN", "TEXT", "NUMERIC", "DOUBLE", "DATE", "TIME", "DATETIME", "TIMESTAMPTZ", "UUID", "JSON"];
const fields = [
  { name: "ID", type: "INT8", key: true },
  ...types.map((type) => ({ name: `A_${type}`, type, nullable: true })),
];

/** The types that ABAP lacks, through each format, in a small and a large delta. */
export default async function sqlTypes(bench: Bench): Promise<void> {
  const { http } = await bench.service();
  for (const rows of [1000, 1000 * bench.size(200)]) {
    const bodiesAs = (format: BodyFormat): Buffer[] =>
      Array.from({ length: rows / 1000 }, (_, post) =>
        serialize(
          Array.from({ length: 1000 }, (_, index) => row(post * 1000 + index)),
          format,
        ),
      );
    const bodies = { json: bodiesAs("json"), csv: bodiesAs("csv") };
    const timed = (work: () => Promise<number>): Promise<number> =>
      rate(rows, async () => assert.equal(await work(), rows));
    const post = (format: "json" | "csv") => async () => {
      const queue = await OdpQueue.define(http, { fields });
      await queue.subscribe();
      return timed(() => queue.post(bodies[format], format));
    };

    const queue = await OdpQueue.define(http, { fields });
    const [subscription, odata] = [await queue.subscribe(), new ODataReader(queue)];
    await odata.subscribe();
    await queue.post(bodies.json);
    const { links } = await http.json("POST", `/v1/subscriptions/${subscription}/requests`);
    const read = (format: string) => () => rate(rows, () => http.count(`${links.rows}?format=${format}`));
    await bench.compare(
      `${rows.toLocaleString("en")} keyed rows`,
      "thousand rows a second",
      {
        "post JSON": post("json"),
        "post CSV": post("csv"),
        "read NDJSON": read("ndjson"),
        "read CSV": read("csv"),
        "read Parquet": read("parquet"),
        "read OData JSON": () => timed(() => odata.delta({ format: "json" })),
      },
      3,
    );
  }
}

function row(id: number): Row {
  const hex = createHash("md5").update(String(id)).digest("hex");
  const number = Number.parseInt(hex.slice(0, 8), 16);
  const time = new Date(1.7e12 + number * 17).toISOString().slice(0, 19);
  return {
    ID: String(id),
    A_BOOLEAN: String(id % 3 === 0),
    A_TEXT: `note ${hex}`,
    A_NUMERIC: (number / 1000).toFixed(3),
    A_DOUBLE: number / 7,
    A_DATE: time.slice(0, 10),
    A_TIME: time.slice(11),
    A_DATETIME: `${time}.${(number % 900) + 100}1`,
    A_TIMESTAMPTZ: `${time}Z`,
    A_UUID: hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    A_JSON: `[${number % 1000}]`,
  };
}
