import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Bench, seconds } from "../harness/bench.ts";
import { runOdp, scratchFolder } from "../harness/command.ts";
import { OdpQueue } from "../harness/odp-queue.ts";
import { type BodyFormat, contentTypes, orderBodies } from "../harness/orders.ts";

/** `odp post` and `odp pull` from start to exit, beside the bare HTTP calls that they make. */
export default async function cli(bench: Bench): Promise<void> {
  const { http, url } = await bench.service();
  const folder = await scratchFolder(bench);
  for (const rows of [1, 1000, bench.size(1_000_000)]) {
    const [ndjson, csv] = [await orderFile(folder, rows, "ndjson"), await orderFile(folder, rows, "csv")];
    const peaks: number[] = [];
    const odp = async (...args: string[]): Promise<string> => {
      const { stdout, peakRss } = await runOdp(url, ...args);
      peaks.push(peakRss);
      return stdout;
    };
    const posted = (post: (name: string) => Promise<{ created: number }>) => async () => {
      const { name } = await OdpQueue.create(http);
      const taken = await seconds(async () => assert.equal((await post(name)).created, rows));
      await http.json("DELETE", `/v1/datasources/${name}`);
      return taken;
    };
    const byCommand = (file: string) => posted(async (name) => JSON.parse(await odp("post", name, file, "--json")));

    const queue = await OdpQueue.create(http);
    const subscriptions: number[] = [];
    while (subscriptions.length < 12) subscriptions.push(await queue.subscribe());
    await queue.fill(rows);
    const pulled = (format: "ndjson" | "csv") => async () => {
      const file = join(folder, `pulled.${format}`);
      const taken = await seconds(() => odp("pull", "--subscription", String(subscriptions.pop()), "--output", file));
      assert.equal(await countLines(file), format === "csv" ? rows + 1 : rows);
      await rm(file);
      return taken;
    };

    await bench.compare(
      `Rows: ${rows.toLocaleString("en")}`,
      "seconds",
      {
        "POST of NDJSON": posted((name) =>
          http.json("POST", `/v1/datasources/${name}/changes`, createReadStream(ndjson), {
            "content-type": contentTypes.ndjson,
          }),
        ),
        "odp post, NDJSON": byCommand(ndjson),
        "odp post, CSV": byCommand(csv),
        "GET of NDJSON, with open and confirm": () =>
          seconds(async () => assert.equal(await queue.pull(subscriptions.pop()!), rows)),
        "odp pull into NDJSON": pulled("ndjson"),
        "odp pull into CSV": pulled("csv"),
      },
      3,
    );
    bench.note("the command's peak RSS, MB", Math.max(...peaks));
  }
}

async function orderFile(folder: string, rows: number, format: BodyFormat): Promise<string> {
  const file = join(folder, `orders.${format}`);
  const bodies = orderBodies(rows, { format });
  const withoutHeader = (body: Buffer): Buffer => body.subarray(body.indexOf("\n") + 1);
  await writeFile(
    file,
    bodies.map((body, at) => (format === "csv" && at > 0 ? withoutHeader(body) : body)),
  );
  return file;
}

async function countLines(file: string): Promise<number> {
  let lines = 0;
  for await (const piece of createReadStream(file) as AsyncIterable<Buffer>) {
    for (let at = piece.indexOf(10); at >= 0; at = piece.indexOf(10, at + 1)) lines++;
  }
  return lines;
}
