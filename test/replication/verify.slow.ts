import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { eventually, useReplication } from "../loader/replicated.ts";
import { hasConcurrency, queryOnce } from "../support/database.ts";

const { api, odp, source, target, replicate, tryTo, rows, follow, expectEqual } = useReplication();

const shop = `
  create table item (id integer primary key, name text, price numeric, code char(4), data json, seen timestamptz, raw bytea);
  create table note (text text); alter table note replica identity full;
  insert into item select n, nullif(n, 2), 1.50, 'a', '{"a": 1}', now(), '\\x00' from generate_series(1, 2000) as n;
  insert into note values ('a'), ('a'), (null)`;
const verify = async (...flags: string[]) => {
  const { code, stdout, stderr } = await tryTo("--verify", "--json", ...flags);
  expect(stderr).toBe("");
  return {
    code,
    tables: stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  };
};

describe.runIf(hasConcurrency)("--verify and --resync", { timeout: 120_000 }, () => {
  test("find each kind of edit, flag it, and mend it", async () => {
    await source(shop);
    await replicate();
    expect(await verify()).toMatchObject({
      code: 0,
      tables: [
        { status: "equal", rows: 2000 },
        { status: "equal", rows: 3 },
      ],
    });
    await target(`update item set name = '' where id = 2; update item set price = 1.5 where id = 3; delete from item where id = 4;
      insert into item (id) values (0); delete from note where ctid = '(0,1)'`);
    expect(await verify()).toMatchObject({
      code: 3,
      tables: [
        {
          table: "public.item",
          status: "differs",
          missing: 1,
          extra: 1,
          changed: 2,
          examples: ["(0)", "(2)", "(3)", "(4)"],
        },
        { table: "public.note", status: "differs", missing: 1, extra: 0 },
      ],
    });
    expect((await api.get("/v1/replications/erp")).flags).toEqual(["differs"]);
    expect(await api.get("/metrics")).toMatch(/odp_subscription_differs\{datasource="ERP_ITEM".* 1\n/);
    expect((await replicate("--replace")).stderr).toContain("--resync");

    await replicate("--resync", "item");
    expect((await tryTo("--verify")).stdout).toContain(
      "Equal: 1 of 2 tables. To reload the one that differs, run with --resync public.note",
    );
    await replicate("--resync", "public.n*");
    await expectEqual("item", "note");
    expect((await api.get("/v1/replications/erp")).flags).toEqual([]);
    expect(await tryTo("--resync", "items")).toMatchObject({ code: 6 });
  });

  test.for(["log", "trigger"])(
    "raise no false alarm under %s while the source is written and migrated, and a follower loads",
    async (method) => {
      await source(shop);
      await replicate("--method", method);
      const follower = follow("--wait", "1");
      let writes = true;
      const writing = (async () => {
        for (let step = 0; writes; step++) {
          await source(`update item set name = '${step}', raw = (select string_agg(md5(n || '${step}'), '') from generate_series(1, 300) as n)::bytea where id = ${step % 500};
          update item set price = ${step} where id = ${(step + 499) % 500}; delete from item where id = ${2000 + step};
          insert into item (id) values (${2001 + step}); update note set text = '${step}' where ctid = (select min(ctid) from note)`);
          if ([20, 120, 220].includes(step)) await source(`alter table item add more_${step} integer default ${step}`);
          await setTimeout(10);
        }
      })();
      const found = [];
      for (let run = 0; run < 6; run++) found.push(await verify());
      writes = false;
      await writing;
      expect(found, follower.output.stderr).toMatchObject(found.map(() => ({ code: 0 })));
    },
  );

  test("say that a target is behind, which is no difference", async () => {
    await source(shop);
    await replicate();
    await source("delete from item where id < 4; alter table note rename to notes");
    expect(await verify()).toMatchObject({
      code: 0,
      tables: [
        { rows: 2000, pending: 3 },
        { table: "public.notes", status: "equal" },
      ],
    });
    expect(await rows("select count(*) from item, note")).toEqual(["6000"]);
  });

  test("compare with the source itself, and not only with the queue", async () => {
    await source(shop);
    await replicate();
    const falsify = (id: number) =>
      Promise.all([
        queryOnce(
          api.database.url,
          `delete from odp.state where key = '${id}' and datasource_id = (select id from odp.datasources where name = 'ERP_ITEM')`,
        ),
        target(`delete from item where id = ${id}`),
      ]);
    await falsify(7);
    expect(await verify()).toMatchObject({
      code: 3,
      tables: [{ status: "differs", missing: 0, missed: 1 }, { status: "equal" }],
    });
    await replicate();
    await falsify(8);
    await replicate("--resync", "item");
    await expectEqual("item");
  });

  test("count a table that was emptied or never loaded as different", async () => {
    await source(shop);
    await replicate();
    await target("truncate item");
    expect(await verify()).toMatchObject({ code: 3, tables: [{ status: "unloaded" }, { status: "equal" }] });
    expect(await verify("--schema", "elsewhere")).toMatchObject({ code: 3 });
    expect(await target("select from pg_namespace where nspname = 'elsewhere'")).toEqual([]);
  });

  test("let readers see all rows throughout, also when a follower takes a resync that came over HTTP", async () => {
    await source(
      `${shop}; create table line (id integer primary key, item integer references item); insert into line values (1, 1)`,
    );
    await replicate();
    await target(
      "alter table line add foreign key (item) references item on delete cascade; update item set name = 'edited'",
    );
    const follower = follow("--wait", "1", "--package-size", "100");
    const { items } = await api.get("/v1/subscriptions?datasource=ERP_ITEM");
    await api.ok("POST", `${items[0].links.self}/resync`);
    const seen = new Set<string>();
    await eventually(async () => {
      const [counts] = await rows(
        "select count(*) as rows, count(*) filter (where name = 'edited'), (select count(*) from line) as lines from item",
      );
      return seen.add(counts!);
    }).toContain("2000 0 1");
    expect(
      [...seen].filter((counts) => counts !== "2000 2000 1"),
      follower.output.stderr,
    ).toEqual(["2000 0 1"]);
  });

  test("do not lose the resync of an empty table to a failure in the target", async () => {
    await source("create table item (id integer primary key)");
    await replicate();
    await target(`insert into item values (1); create function refuse() returns trigger language plpgsql as $$ begin raise 'not now'; end $$;
      create trigger refuse before delete on item for each row execute function refuse()`);
    expect((await tryTo("--resync", "item")).stderr).toContain("not now");
    await target("drop trigger refuse on item");
    await replicate();
    expect(await rows("table item")).toEqual([]);
  });

  test("keep the waiting versions of a history, and close an edited one", async () => {
    await source("create table item (id integer primary key, name text); insert into item values (1, 'a'), (2, 'b')");
    await replicate("--update", "history");
    await target("update item set name = 'edited' where id = 2");
    await source("update item set name = 'c' where id = 1; update item set name = 'd' where id = 1");
    expect(await verify()).toMatchObject({ code: 3, tables: [{ changed: 1 }] });
    await replicate("--resync", "*");
    expect(await rows("select name, odp_valid_to is null from item")).toEqual([
      "a false",
      "b true",
      "c false",
      "d true",
      "edited false",
    ]);
    expect(await odp.run(["replicate", "other", "--to", "postgres://localhost/none", "--verify"])).toMatchObject({
      code: 6,
    });
  });
});
