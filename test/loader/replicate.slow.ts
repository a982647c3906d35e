import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { odpFor } from "../cli/odp.ts";
import { useSources } from "../sources/source-database.ts";
import { createTestDatabase, hasConcurrency, queryOnce } from "../support/database.ts";
import { contentOf } from "./warehouse.ts";

const { api, sql, url } = useSources();
const { run, start } = odpFor(api);
const tables = ["accounts", '"Sales"."Order.Items"', "history"];

const transfers = fc.sample(fc.tuple(fc.nat(9), fc.nat(9), fc.nat(3)), { seed: 1, numRuns: 200 });

/** The accounts add up to nothing, and the items to what the history says. The history has no key and many equal rows. */
function transaction([from, to, amount]: [number, number, number]) {
  return `update accounts set balance = balance - ${amount} where id = ${from};
    update accounts set balance = balance + ${amount} where id = ${to};
    insert into "Sales"."Order.Items" ("Account", "Amount") values (${to}, ${amount});
    insert into history (amount) values (${amount}), (0), (0);
    delete from history where ctid = (select min(ctid) from history where amount = 0)`;
}

test.runIf(hasConcurrency)(
  "odp replicate keeps a database equal, with every transaction whole, through kills and changes",
  async () => {
    const target = await createTestDatabase({ plain: true });
    onTestFinished(async () => {
      await api.call("DELETE", "/v1/replications/erp?force=true");
      await target.drop();
    });
    await sql(`create table accounts (id int primary key, balance int not null);
    insert into accounts select generate_series(0, 9), 0;
    create schema "Sales";
    create table "Sales"."Order.Items" ("Line" serial, "Account" int references accounts, "Amount" money, primary key ("Account", "Line"));
    create table history (amount int, note json);
    alter table history replica identity full;
    create table left_out (id int primary key)`);
    const command = ["replicate", "erp", "--to", target.url];
    expect(await run([...command, "--exclude", "left_*"])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("ERP_ACCOUNTS: copied 10 rows"),
    });
    await queryOnce(target.url, 'alter table "Sales"."Order.Items" add foreign key ("Account") references accounts');

    const imbalance = `select (select sum(balance) from accounts) as accounts,
    (select coalesce(sum("Amount"::numeric), 0)::int from "Sales"."Order.Items") - (select coalesce(sum(amount), 0) from history) as items`;
    let next = 0;
    for (const change of [
      "alter table accounts add note text default 'new', alter balance type bigint; alter table history add host inet",
      "alter table accounts rename note to remark; alter table history drop note; create table later (id int primary key); insert into later values (1)",
    ]) {
      const follower = start([...command, "--follow"]);
      for (let loaded = 0; loaded < 6; loaded = follower.output.stdout.split("\n").length) {
        await sql(transaction(transfers[next++ % transfers.length]!));
        expect(await queryOnce(target.url, imbalance), follower.output.stderr).toEqual([{ accounts: "0", items: "0" }]);
        expect(follower.child.exitCode, follower.output.stderr).toBeNull();
        await sleep(10);
      }
      follower.child.kill("SIGKILL");
      await sql(change);
    }

    // The service looks for new tables and columns by itself, and a PUT makes it look now.
    await sql(transaction([1, 2, 3]));
    const last = await run([...command, "--exclude", "left_*"]);
    expect(last.code, last.stderr).toBe(0);
    for (const table of [...tables, "later"])
      expect(await contentOf(target.url, table)).toEqual(await contentOf(url(), table));
    expect(await queryOnce(target.url, "select to_regclass('left_out') as found")).toEqual([{ found: null }]);
  },
);
