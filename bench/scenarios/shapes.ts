import assert from "node:assert/strict";
import { type Bench, rate } from "../harness/bench.ts";
import { OdpQueue, type PullOptions } from "../harness/odp-queue.ts";
import { type BodyFormat, orderBodies, orderRows, serialize } from "../harness/orders.ts";
import { OutboxQueue } from "../harness/outbox-queue.ts";

const unit = "thousand rows a second";

/** Narrow and wide rows, every format, gzip and selections, and values that must be converted. */
export default async function shapes(bench: Bench): Promise<void> {
  const [service, outbox] = [await bench.service(), await bench.peer("outbox")];
  for (const [width, size] of [
    [5, 100_000],
    [25, 50_000],
    [300, 5000],
  ] as const) {
    const rows = bench.size(size);
    const bodiesIn = (format: BodyFormat): Buffer[] => orderBodies(rows, { width, format });
    const [json, ndjson, csv] = [bodiesIn("json"), bodiesIn("ndjson"), bodiesIn("csv")];
    const loose = json.map((_, post) =>
      serialize(orderRows(post * 1000, Math.min(1000, rows - post * 1000), { width }).map(loosen), "json"),
    );
    const timed = (work: () => Promise<number>): Promise<number> =>
      rate(rows, async () => assert.equal(await work(), rows));
    const write = (bodies: Buffer[], format: BodyFormat) => async () => {
      const queue = await OdpQueue.create(service.http, { width });
      return timed(() => queue.post(bodies, format));
    };
    await bench.compare(
      `Keyless append, ${width} fields`,
      unit,
      {
        outbox: () => timed(() => new OutboxQueue(outbox).post(json)),
        JSON: write(json, "json"),
        "JSON with numbers and SAP's dates": write(loose, "json"),
        NDJSON: write(ndjson, "ndjson"),
        CSV: write(csv, "csv"),
      },
      3,
    );

    const [ours, theirs] = [await OdpQueue.create(service.http, { width }), new OutboxQueue(outbox)];
    const everything = [{ field: "ERDAT", option: "GE", low: "2000-01-01" }];
    const [plain, selective]: [number[], number[]] = [[], []];
    while (plain.length < 16) plain.push(await ours.subscribe());
    while (selective.length < 4) selective.push(await ours.subscribe({ selection: everything }));
    await Promise.all([ours.post(json), theirs.post(json)]);
    await theirs.analyze();
    const read = (from: number[], options: PullOptions) => () => timed(() => ours.pull(from.pop()!, options));
    await bench.compare(
      `Delta read, ${width} fields`,
      unit,
      {
        outbox: (round) => timed(() => theirs.pull(`BW${round}`)),
        NDJSON: read(plain, {}),
        JSON: read(plain, { format: "json" }),
        CSV: read(plain, { format: "csv" }),
        "NDJSON, gzip": read(plain, { gzip: true }),
        "NDJSON, selection that every row meets": read(selective, {}),
      },
      3,
    );
  }
}

/** As many producers write them: amounts as numbers, dates without dashes, keys without their zeros. */
function loosen(row: Record<string, string | number>): Record<string, string | number> {
  const values = Object.entries(row).map(([name, value]) => {
    if (/^\d+\.\d+$/.test(String(value)) || name.startsWith("VBELN")) return [name, Number(value)];
    return [name, name.includes("DAT") ? String(value).replaceAll("-", "") : value];
  });
  return Object.fromEntries(values);
}
