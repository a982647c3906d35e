import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasConcurrency, lockWaits } from "../support/database.ts";
import { eventually, freshRole, ownObjects, useReplication } from "./replicated.ts";

const { source, target, both, targetUrl, replicate, tryTo, follow, expectEqual, rows } = useReplication();

const timingOut = () => `${targetUrl()}${targetUrl().includes("?") ? "&" : "?"}options=-c%20statement_timeout%3D1000`;

/** A role that may do all in the target but is no superuser, and the address to log in with. */
async function plainRole() {
  const role = freshRole();
  await target(`create role ${role} login password 'secret'; grant all on schema public to ${role}`);
  const url = new URL(targetUrl());
  url.searchParams.set("user", role);
  url.searchParams.set("password", "secret");
  return { role, url: url.href };
}

describe.runIf(hasConcurrency)("a foreign key with an action", () => {
  const shop = (priceKey: string, action = "on update cascade on delete cascade") => `
    create table product (id int primary key, sku text not null unique);
    create table price (id int not null, sku text not null references product (sku) ${action}, amount int, primary key (${priceKey}));`;
  const stock = "insert into product values (1, 'A'), (2, 'B'); insert into price values (1, 'A', 10), (2, 'B', 20)";

  test.for(["id", "sku, id"])(
    "spares the rows of a value that another parent has taken, under the key (%s)",
    async (key) => {
      await both(shop(key));
      await target("comment on constraint price_sku_fkey on price is 'Ours'");
      await source(stock);
      await replicate();
      const before = await ownObjects(targetUrl());
      for (const change of [
        "delete from product where sku = 'B'; insert into product values (3, 'B'); insert into price values (3, 'B', 30)",
        "update product set sku = 'A-old' where sku = 'A'; insert into product values (4, 'A'); insert into price values (4, 'A', 40)",
        "update product set sku = 'A-older' where sku = 'A'; insert into product values (5, 'A'); insert into price values (5, 'A', 50)",
      ]) {
        await source(change);
        await replicate();
        await expectEqual("product", "price");
      }
      expect(await ownObjects(targetUrl())).toEqual(before);
    },
  );

  test.for(["on delete cascade", "on delete restrict"])(
    "%s spares a table that has no change at all",
    async (action) => {
      await source(shop("id", "deferrable initially deferred") + stock);
      await target(shop("id", action));
      await replicate();
      await source("delete from product where sku = 'B'; insert into product values (3, 'B')");
      await replicate();
      await expectEqual("product", "price");
    },
  );

  test("does not delete rows that the source still has, but does those of the user's own table", async () => {
    await source(`${shop("id")} alter table price drop constraint price_sku_fkey; ${stock}`);
    await target(`${shop("id")} create table note (product int references product on delete cascade)`);
    await replicate();
    await target("insert into note values (1), (2)");
    await source("delete from product where sku = 'B'");
    expect(await tryTo()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/public.product failed: .*price_sku_fkey.*\(sku\) = \(B\)/),
    });
    await source("delete from price where sku = 'B'");
    await replicate();
    await expectEqual("product", "price");
    expect(await rows("table note")).toEqual(["1"]);
  });
});

describe.runIf(hasConcurrency)("a target table", () => {
  test("finds a row by a key column that it generates", async () => {
    await source("create table invoice (day date not null, year int, no int, primary key (year, no))");
    await target(
      "create table invoice (day date not null, year int generated always as (extract(year from day)) stored, no int, primary key (year, no))",
    );
    await source(
      "insert into invoice values ('2025-01-01', 2025, 2), ('2026-01-01', 2026, 2), ('2027-01-01', 2027, 2)",
    );
    await replicate();
    await source("delete from invoice where year = 2025; update invoice set day = '2026-02-02' where year = 2026");
    await replicate();
    await expectEqual("invoice");
  });

  test.for([[], ["--keep-going"]])("lets rows swap unique values, and keeps what hangs on them %s", async (flags) => {
    await both("create table seat (id int primary key, place int not null unique, owner text)");
    await target(`alter table seat add remark text; create unique index on seat (lower(owner));
      create table ticket (seat int references seat on delete cascade)`);
    await source("insert into seat values (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c'), (4, 4, 'd')");
    await replicate("--method", "compare", ...flags);
    await target("update seat set remark = 'of ' || id; insert into ticket values (1), (3)");
    await source(
      "update seat set place = -place where id < 3; update seat set place = 3 + place where id < 3; update seat set owner = chr(203 - 4 - ascii(owner)) where id > 2",
    );
    await replicate(...flags);
    expect(await rows("table seat")).toEqual(["1 2 a of 1", "2 1 b of 2", "3 3 d of 3", "4 4 c of 4"]);
    expect(await rows("table ticket")).toEqual(["1", "3"]);
  });

  test("stacks only the row at fault, and not a swap beside it", async () => {
    await source("create table seat (id int primary key, place int); insert into seat values (1, 1), (2, 2)");
    await target("create table seat (id int primary key, place int unique check (place > 0))");
    await replicate("--keep-going");
    await source("update seat set place = 3 - place; insert into seat values (3, -1)");
    expect(await tryTo("--keep-going")).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("1 change went to the error stack"),
    });
    expect(await rows("table seat")).toEqual(["1 2", "2 1"]);
  });

  test("takes updates beside a column that is always an identity, and new values for it", async () => {
    await both("create table item (code text primary key, no int generated always as identity, note text)");
    await source("insert into item (code) values ('a'), ('b')");
    await replicate();
    await source(
      "update item set note = 'x'; update item set no = default where code = 'b'; insert into item (code) values ('c')",
    );
    await replicate();
    await expectEqual("item");
  });

  test("loads under row-level security, unless that may hide a row", async () => {
    const { role, url } = await plainRole();
    await both("create table pay (id int primary key, region text)");
    await target(
      `grant all on pay to ${role}; alter table pay enable row level security; create policy open on pay using (true)`,
    );
    await source("insert into pay values (1, 'EU'), (2, 'US')");
    await replicate("--to", url);
    await expectEqual("pay");
    await target("alter policy open on pay using (region = 'EU')");
    await source("delete from pay where region = 'US'");
    const { stderr } = await tryTo("--to", url);
    await target(/"(CREATE POLICY .*)"/.exec(stderr)![1]!);
    await replicate("--to", url);
    await expectEqual("pay");
  });

  test.for([
    ["alone", ""],
    [
      "in a circle of foreign keys",
      "alter table head add foreign key (line) references line; alter table line add foreign key (head) references head",
    ],
  ])("applies its rules to each change, %s", async ([, foreignKeys]) => {
    await both("create table head (id int primary key, line int); create table line (id int primary key, head int)");
    const rule = (event: string, row: string) =>
      `create rule log_${event} as on ${event} to head do also insert into audit values ('${event}', ${row}.id);`;
    await target(
      `create table audit (event text, id int); ${rule("insert", "new")} ${rule("update", "new")} ${rule("delete", "old")} ${foreignKeys}`,
    );
    await source("insert into head values (1, 1), (2, null); insert into line values (1, 1)");
    await replicate();
    await source(
      "insert into head values (3, 3); insert into line values (3, 3); update head set line = 3 where id = 1; delete from head where id = 2",
    );
    await replicate();
    await expectEqual("head", "line");
    expect(await rows("table audit")).toEqual(["delete 2", "insert 1", "insert 2", "insert 3", "update 1"]);
  });

  test.for([[], ["--keep-going"]])("is loaded again after a deadlock in a circle of foreign keys %s", async (flags) => {
    await both(`create table staff (id int primary key, store int, note text); create table store (id int primary key, manager int references staff, note text);
      alter table staff add foreign key (store) references store`);
    const add = (id: number) =>
      `with staff as (insert into staff values (${id}, ${id})) insert into store values (${id}, ${id})`;
    await source(add(1));
    await replicate(...flags);
    await source(`update staff set note = 'x'; update store set note = 'x'; ${add(2)}`);
    // The loader sleeps on its way to the second table, so that the deadlock is found by it.
    await target(`create function nap() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return new; end';
      create trigger nap before update on staff for each row execute function nap();
      create trigger nap before update on store for each row execute function nap()`);
    const analyst = new pg.Client(targetUrl()).on("error", () => {});
    await analyst.connect();
    onTestFinished(() => analyst.end());
    await analyst.query("begin; set deadlock_timeout = '1min'; select pg_advisory_xact_lock(1)");
    const running = tryTo(...flags);
    await eventually(() => lockWaits(targetUrl())).toHaveLength(1);
    await analyst.query("lock staff, store; commit");
    expect(await running).toMatchObject({ code: 0 });
    await expectEqual("staff", "store");
    expect(await target("table odp_load_errors")).toEqual([]);
  });

  test("names the statement_timeout that ends its load", async () => {
    await both("create table slow (id int primary key)");
    await target(`create function nap() returns trigger language plpgsql as 'begin perform pg_sleep(60); return new; end';
      create trigger nap before insert on slow for each row execute function nap()`);
    await source("insert into slow values (1)");
    const { stderr } = await tryTo("--to", timingOut());
    expect(stderr).toContain("statement_timeout");
    expect(stderr).not.toContain("not available");
  });
});

test.runIf(hasConcurrency)("a follower outlasts a statement_timeout in its wait for another loader", async () => {
  await source("create table item (id int primary key)");
  const follower = follow("--to", timingOut());
  await follower.printed(/Loaded init/);
  const other = new pg.Client(targetUrl()).on("error", () => {});
  await other.connect();
  await other.query("select pg_advisory_lock(hashtextextended('odp load public.item', 0))");
  await source("insert into item values (1)");
  await eventually(() => follower.output.stderr).toContain("statement_timeout");
  await other.end();
  await follower.printed(/Loaded delta/);
});

describe.runIf(hasConcurrency)("a transaction stays whole", () => {
  const shop =
    "create table customer (id int primary key, name text); create table orders (id int primary key, customer int)";
  const order = (id: number, name: string) =>
    source(`insert into customer values (${id}, ${name}); insert into orders values (${id}, ${id})`);

  test("while the target rejects one of its rows, until the source has mended that", async () => {
    await both(shop);
    await target("alter table customer add constraint named check (name <> '')");
    await replicate();
    await order(1, "''");
    const follower = follow();
    await eventually(() => follower.output.stderr).toMatch(/public.customer failed: .*"named".*All tables wait/);
    expect([await rows("table orders"), await target("table odp_load_errors")]).toEqual([[], []]);
    await source("update customer set name = 'mended'");
    await eventually(() => rows("table orders")).toEqual(["1 1"]);
    await expectEqual("customer");
  });

  test("while one of its tables fails in the source, unless the run is to keep going", async () => {
    await source(shop);
    await replicate();
    await order(1, "repeat('x', 41 * 1024 * 1024)");
    expect(await tryTo()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/public.customer failed: .*over the limit/),
    });
    expect(await rows("table orders")).toEqual([]);
    expect(await tryTo("--keep-going")).toMatchObject({ code: 1 });
    expect(await rows("table orders")).toEqual(["1 1"]);
  });

  test("but a table that the target never had is left out, by name", async () => {
    await source(`${shop}; create table odd (id text primary key); insert into odd values (repeat('x', 2000))`);
    await order(1, "'a'");
    expect(await tryTo()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/public.odd failed: .*the others go on/),
    });
    await expectEqual("customer", "orders");
  });

  test("once the rows that an earlier run has stacked are loaded", async () => {
    await both(shop);
    await target("alter table customer add constraint named check (name <> '')");
    await replicate();
    await order(1, "''");
    await tryTo("--keep-going");
    await order(2, "'b'");
    expect(await tryTo()).toMatchObject({ code: 1, stderr: expect.stringContaining("error stack") });
    expect(await rows("select id from orders")).toEqual(["1"]);
    await source("update customer set name = 'mended' where id = 1");
    await replicate();
    await expectEqual("customer", "orders");
  });
});
