import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defineOrders, orders } from "../support/orders.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";
import { useProvider } from "../support/provider.ts";

const provider = useProvider();

function start(...args: string[]) {
  return startNode([builtCommand, "load", ...args]);
}

async function run(...args: string[]) {
  const { ended, output } = start(...args);
  return { code: await ended, ...output };
}

function transferFile(content: object) {
  const folder = temporaryFolder();
  const file = join(folder, "transfer.json");
  writeFileSync(file, `\ufeff${JSON.stringify({ url: provider.url, ...content })}`);
  return { folder, file };
}

test("a file describes a transfer, flags beat it wherever they stand, and a follower ends in order", async () => {
  const datasource = await defineOrders(provider);
  const { folder, file } = transferFile({ datasource, to: "lake", table: "first", format: "csv" });
  const follower = start(file, "--table", "second", "--follow", "--gather-rows", "2", "--json");
  await follower.printed(/"mode":"init"/);
  await provider.post(datasource, orders(2));
  await follower.printed(/"mode":"delta".*"rows":2/);
  follower.child.kill("SIGTERM");
  expect(await follower.ended).toBe(0);

  expect(await run("--table", "second", "undo", file)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Deleted request \d+/),
  });
  expect(readdirSync(join(folder, "lake", "second"))).toEqual(["0000000001-init.csv", "_odp"]);
});

test("a mistake in the file is named", async () => {
  const { code, stderr } = await run(transferFile({ datasource: "Z", too: "lake" }).file);
  expect([code, stderr]).toEqual([4, expect.stringContaining('"too"')]);
});
