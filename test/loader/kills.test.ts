import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { builtCommand } from "../support/paths.ts";
import { startNode, temporaryFolder } from "../support/processes.ts";
import { type TestTransfer, useWarehouse } from "./warehouse.ts";

/** `npm run test:kills` makes it 50. */
const kills = Number(process.env.KILLS ?? 2);
const timeout = 30_000 + kills * 10_000;
const { provider, transfer } = useWarehouse();

const change = fc
  .tuple(fc.nat(200), fc.constantFrom("EU", "EU", "US", undefined), fc.integer({ min: -9999, max: 9999 }))
  .map(([id, region, amount]) => (region ? `K${id} ${region} ${amount}` : `K${id}`));

/** Kills a follower again and again while two writers post, and then lets one run catch up. */
async function loadUnderFire(dtp: TestTransfer, flags: string[]) {
  const posts = fc.sample(fc.array(change, { minLength: 5, maxLength: 40 }), { seed: 1, numRuns: 500 });
  const command = [builtCommand, "load", dtp.name, "--url", provider.url, "--to", dtp.transfer.to, ...flags];
  let posted = 0;
  const post = () => dtp.post(...posts[posted++ % posts.length]!);
  const progress = async () => {
    const subscription = await dtp.subscription();
    return `${subscription?.openRequest} ${subscription?.lastRequest}`;
  };
  await dtp.post(...posts.slice(-50).flat());
  const moments = fc.sample(fc.tuple(fc.boolean(), fc.noBias(fc.nat(200))), { seed: 2, numRuns: kills });
  for (const [afterCommit, delay] of moments) {
    await post();
    const before = await progress();
    const { child, ended, output } = startNode([...command, "--follow", "--package-size", "100"]);
    // Writers and clock start at the first sign of work: no kill is spent on Node's start, and no backlog builds up.
    if (afterCommit) await Promise.race([once(child.stdout!, "data"), ended]);
    else while (child.exitCode === null && (await progress()) === before) await sleep(20);
    const write = async () => {
      while (!child.killed && child.exitCode === null) await post();
    };
    const writers = Promise.all([write(), write()]);
    await sleep(afterCommit && delay < 70 ? 0 : delay);
    child.kill("SIGKILL");
    await writers;
    expect(await ended, output.stderr).toBeNull();
  }
  const last = startNode(command);
  expect(await last.ended, last.output.stderr).toBe(0);
  return (await provider.state(dtp.name)).map((row) => Object.values(row).join(" ")).sort();
}

test.runIf(hasConcurrency).for([
  ["AIMD", "overwrite"],
  ["ABR", "sum"],
  ["ADD", "sum"],
] as const)(
  `a table equals the source after ${kills} kills, under %s with %s`,
  { timeout },
  async ([deltaProcess, update]) => {
    const dtp = await transfer({ deltaProcess });
    const source = await loadUnderFire(dtp, ["--update", update]);
    const counts = (row: string) => deltaProcess !== "ADD" || !row.endsWith(" 0.00");
    expect((await dtp.rows()).filter(counts)).toEqual(source.filter(counts));
  },
);

test(`a folder's files add up to the source after ${kills} kills`, { timeout }, async () => {
  const to = temporaryFolder();
  const source = await loadUnderFire(await transfer({ deltaProcess: "ABR" }, { to }), []);
  const copies = new Map<string, number>();
  const lines = readdirSync(to)
    .filter((name) => name !== "_odp")
    .flatMap((name) => readFileSync(join(to, name), "utf8").split("\n"));
  for (const { ID, REGION, AMOUNT, ODQ_ENTITYCNTR: sign } of lines.filter(Boolean).map((line) => JSON.parse(line))) {
    const row = `${ID} ${REGION} ${(AMOUNT * sign).toFixed(2)}`;
    copies.set(row, (copies.get(row) ?? 0) + sign);
  }
  expect(new Map([...copies].filter(([, count]) => count !== 0))).toEqual(new Map(source.map((row) => [row, 1])));
});
