import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { SeededRandom } from "../../src/core/seeded-random.ts";
import { hasConcurrency } from "../support/database.ts";
import { MigratingShop } from "./migrating-shop.ts";
import { eventually, ownObjects, useReplication } from "./replicated.ts";

const { api, source, target, targetUrl, replicate, follow, expectEqual } = useReplication();

/** The target's own objects. The views follow the tables through every rename, so one query checks all. */
const furniture = `
  create index by_amount on price (amount); create index by_label on product (label) where prices > 0;
  alter table team add doubled integer generated always as (2 * place) stored;
  create view balances as select team.id, balance, count(member.id) as members from team left join member on member.team = team.id group by team.id;
  create view offers as select product.id, label, prices, count(price.amount) as found from product left join price using (sku) group by 1, 2, 3;
  create view takings as select no, team, amount from line;
  create view tallied as select amount from tally;
  create view audit as select
    (select sum(balance) from balances) - (select coalesce(sum(amount), 0) from takings) as unbalanced,
    (select coalesce(sum(amount), 0) from tallied) - (select coalesce(sum(amount), 0) from takings) as untallied,
    (select count(*) from offers where found <> prices) as mispriced, (select count(*) from balances where members = 1) as teams;
  create view report as select concat_ws(' ', unbalanced, untallied, mispriced, teams) as findings from audit;
  grant select on report, offers to public; comment on view audit is 'All must be zero'`;

const seeds = (process.env.SEEDS ?? "1,2").split(",").map(Number);

test.runIf(hasConcurrency).for(seeds)(
  "the target shows whole transactions through random migrations, and ends equal with its own objects, with the seed %i",
  { timeout: 300_000 },
  async (seed) => {
    const random = new SeededRandom(seed);
    const shop = new MigratingShop(random);
    await source(MigratingShop.schema(""));
    await target(MigratingShop.schema("generated always as (extract(year from day)) stored"));
    await target(furniture);
    await source(MigratingShop.rows);
    await replicate();
    const before = await ownObjects(targetUrl());

    let follower = follow("--wait", "1");
    const story: string[] = [];
    const look = async () => {
      // A reader may be chosen to end a deadlock with a migration, as in any database.
      const found = await target("table report").catch((error) =>
        error.code === "40P01" ? undefined : Promise.reject(error),
      );
      if (found) expect(found, `${story.join("\n")}\n${follower.output.stderr}`).toEqual([{ findings: "0 0 0 4" }]);
      expect(follower.child.exitCode, follower.output.stderr).toBeNull();
    };
    const names = Object.keys(shop.migrations);
    const plan = [...names, ...names]
      .map((name) => ({ name, place: random.integer(0, 1e6) }))
      .sort((one, other) => one.place - other.place);
    for (const { name } of plan) {
      const statements = [shop.transaction(), shop.migrations[name]!(), shop.transaction()];
      story.push(statements[1]!);
      // A table that is both renamed and replaced between two looks has nothing left by which to know it.
      const lookAtTables = () => name === "swap a table" && api.get("/v1/replications/erp?refresh=true");
      await lookAtTables();
      for (const statement of random.chance(0.5) ? statements : [statements.join(";")]) await source(statement);
      await lookAtTables();
      for (let count = random.integer(0, 30); count > 0; count--) {
        await source(shop.transaction());
        await look();
        await setTimeout(random.integer(0, 20));
      }
      if (!random.chance(0.15)) continue;
      follower.child.kill("SIGKILL");
      await follower.ended;
      follower = follow("--wait", "1");
    }

    // The follower must get there by itself.
    await source("create table last (id integer primary key)");
    await eventually(() => target("select from pg_tables where tablename = 'last'")).toHaveLength(1);
    await look();
    expect(follower.output.stderr).not.toMatch(/(?<!extra_\d+) failed/);
    await target(`alter table ${shop.tables.team} drop doubled`);
    await vi.waitFor(() => expectEqual(...Object.values(shop.tables), ...shop.extras), {
      timeout: 40_000,
      interval: 200,
    });
    expect((await ownObjects(targetUrl())).filter((object) => !/extra_|last_/.test(object))).toEqual(before);
    expect(await target("table odp_load_errors")).toEqual([]);
  },
);
