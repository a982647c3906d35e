import { describe, expect, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { eventually, freshRole, ownObjects, useReplication } from "./replicated.ts";

const { api, source, target, both, targetUrl, replicate, tryTo, follow, expectEqual, rows } = useReplication();

const products = `create table product (id int primary key, price numeric(6,2), name varchar(5), note text);
  insert into product values (1, 1.5, 'a', 'x'), (2, 2.5, 'b', 'y')`;

describe.runIf(hasConcurrency)("a table that is renamed", () => {
  test.for(["log", "compare", "trigger"])("takes its copy and the views on it along, under %s", async (method) => {
    await source(products);
    await replicate("--method", method);
    await target("create view cheap as select id from product where price < 2");
    await source("alter table product rename to article; insert into article values (3, 1)");
    expect((await replicate()).stdout).toMatch(/^Loaded delta request \d+ into public.article: 1 row.\n$/);
    await source("create schema sales; alter table article set schema sales; delete from sales.article where id = 1");
    await replicate();
    await expectEqual("sales.article");
    expect(await rows("table cheap")).toEqual(["3"]);
    expect(await api.get("/v1/replications/erp")).toMatchObject({
      flags: [],
      tables: [{ datasource: "ERP_PRODUCT", status: "ready" }],
    });
  });

  test("gives up its name to a new one, or to one that it swaps with, under a follower", async () => {
    await source(
      "create table a (id int primary key); create table b (id text primary key); insert into a values (1); insert into b values ('b')",
    );
    await replicate();
    for (const change of ["alter table a rename to t", "alter table b rename to a", "alter table t rename to b"]) {
      await source(change);
      await api.get("/v1/replications/erp?refresh=true");
    }
    await source("create table t (id int primary key); insert into t values (7); insert into b values (2)");
    const follower = follow("--wait", "1");
    await eventually(() => rows("select * from t").catch(() => [])).toEqual(["7"]);
    await source("alter table b rename to c; insert into c values (3)");
    await eventually(() => rows("table c").catch(() => [])).toEqual(["1", "2", "3"]);
    await expectEqual("a", "c", "t");
    expect(follower.output.stderr).not.toContain("failed");
  });

  test("counts as dropped if its new name is left out, and is compared when another takes its place", async () => {
    await source(products);
    await replicate("--exclude", "*_old");
    await source("alter table product rename to product_old");
    expect((await replicate()).stderr).toContain("public.product was dropped");
    await source(
      "create table product (like product_old including all); insert into product select * from product_old where id = 2",
    );
    await replicate();
    await expectEqual("product");
  });
});

test.runIf(hasConcurrency)(
  "a table that is dropped is flagged, kept and named by each run, while the others go on",
  async () => {
    await source(`${products}; create table other (id int primary key)`);
    await replicate();
    await source("drop table product; insert into other values (1)");
    for (const _ of [1, 2]) expect((await replicate()).stderr).toContain("public.product was dropped");
    expect([await rows("select id from product"), await rows("table other")]).toEqual([["1", "2"], ["1"]]);
    expect((await api.get("/v1/replications/erp")).flags).toEqual(["table-dropped"]);
    await replicate("--exclude", "product", "--force");
    expect((await replicate()).stderr).toBe("");
  },
);

describe.runIf(hasConcurrency)("the target's own objects survive", () => {
  async function furnish() {
    const [owner, reader] = [freshRole(), freshRole()];
    await source(products);
    await replicate();
    await target(`create role ${owner}; create role ${reader}; grant select on product to ${owner};
      create index by_price on product (price); grant select (price) on product to ${reader}; comment on column product.price is 'Net';
      create view priced with (security_barrier) as select id, price, name from product;
      create view "Named ""ones""" as select name, count(*) from priced group by name;
      create materialized view prices as select price from priced; create unique index on prices (price);
      alter view priced owner to ${owner}; grant select on priced to ${reader} with grant option; grant select (name) on "Named ""ones""" to public;
      comment on view priced is 'It''s ours'; comment on column priced.name is 'Short'; comment on index prices_price_idx is 'Also ours';
      create function nothing() returns trigger language plpgsql as 'begin return new; end';
      create trigger on_name after update of name on product for each row execute function nothing();
      create trigger writes instead of insert on priced for each row execute function nothing();
      create policy by_name on product as restrictive for select to ${reader} using (name is not null);
      alter default privileges grant select on tables to ${reader}`);
    return ownObjects(targetUrl());
  }

  test.for([
    ["a widening", "alter table product alter name type text, alter price type numeric(12,3), alter id type bigint"],
    ["another kind of type", "alter table product alter price type text using price || ' EUR'"],
    ["another type of key", "alter table product alter id type uuid using md5(id::text)::uuid"],
    ["another key", "alter table product drop constraint product_pkey, add primary key (name, id)"],
    ["a rename", "alter table product rename price to amount; alter table product rename note to price"],
  ])("%s", async ([, migration]) => {
    const before = await furnish();
    await source(`${migration}; update product set name = 'new' where name = 'a'`);
    await replicate();
    await expectEqual("product");
    expect(await ownObjects(targetUrl())).toEqual(before);
    expect([await rows('table "Named ""ones"""'), (await rows("table prices")).length]).toEqual([["b 1", "new 1"], 2]);
  });

  test("a view reads the column that has taken the place of a dropped one", async () => {
    await source(products);
    await replicate();
    await target("create view priced as select id, price from product");
    await source("alter table product add cents int; update product set cents = price * 100");
    await replicate();
    await source("alter table product drop price; alter table product rename cents to price");
    await replicate();
    expect(await rows("table priced")).toEqual(["1 150", "2 250"]);
  });

  test.for([
    ["create view noted as select note from product", "alter table product drop note", "view noted", "drop view noted"],
    [
      "create view loud as select upper(note) from product",
      "alter table product alter note type int using 1",
      "view loud",
      "drop view loud",
    ],
    [
      "create index loud on product (upper(note))",
      "alter table product alter note type int using 1",
      "index loud",
      "drop index loud",
    ],
  ])("or the run stops, and names what is in the way: %s", async ([made, migration, named, remedy]) => {
    await source(products);
    await replicate();
    await target(made!);
    await source(`${migration}; delete from product where id = 1`);
    expect(await tryTo()).toMatchObject({ code: 1, stderr: expect.stringContaining(named!) });
    expect(await rows("select id, note from product")).toEqual(["1 x", "2 y"]);
    await target(remedy!);
    await replicate();
    await expectEqual("product");
  });

  test("keys that change their type together, under a foreign key and a view that joins them", async () => {
    await both(
      `create table head (id serial primary key, name text); create table line (id int primary key, head int references head on delete cascade)`,
    );
    await target(
      "create view joined as select head.id, name, count(*) from head join line on line.head = head.id group by head.id",
    );
    await source("insert into head (name) values ('a'), ('b'); insert into line values (1, 1), (2, 1)");
    await replicate();
    const before = await ownObjects(targetUrl());
    await source(`alter table line drop constraint line_head_fkey, alter head type uuid using md5(head::text)::uuid;
      alter table head alter id drop default, alter id type uuid using md5(id::text)::uuid; alter table line add foreign key (head) references head`);
    expect((await replicate()).stderr).toContain("In public.head, the column id has changed from integer to uuid.");
    await expectEqual("head", "line");
    expect([await rows("select name, count from joined"), await ownObjects(targetUrl())]).toEqual([["a 2"], before]);
  });

  test("a table that loses its key, gains one, and gets a new column as its key under a foreign key", async () => {
    await source(products);
    await replicate();
    for (const migration of [
      "alter table product drop constraint product_pkey, replica identity full; insert into product select * from product",
      "delete from product where ctid > '(0,2)'; alter table product add primary key (id)",
    ]) {
      await source(migration);
      await replicate();
      await expectEqual("product");
    }
    await target("create table liked (product int references product on delete cascade); insert into liked values (1)");
    await source("alter table product drop constraint product_pkey, add no serial primary key");
    await replicate();
    await expectEqual("product");
    expect(await rows("table liked")).toEqual(["1"]);
  });
});
