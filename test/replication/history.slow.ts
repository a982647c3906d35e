import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { SeededRandom } from "../../src/core/seeded-random.ts";
import { eventually, useReplication } from "../loader/replicated.ts";
import { hasConcurrency } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";
import { freshName, type Json } from "../support/provider.ts";
import { ownDatabase, ownService } from "./own-service.ts";

const { api, odp, source, target, targetUrl, replicate, tryTo, rows } = useReplication();

const items = "create table item (id integer primary key, name text); insert into item values (1, 'a'), (2, 'b')";
/** A closed version ends with a full stop. */
const versions = (columns = "id, name", table = "item") =>
  rows(`select concat_ws(' ', ${columns}) || case when odp_valid_to is null then '' else '.' end from ${table}`);
const tsnOf = (column: string) => `to_char(${column} at time zone 'UTC', 'YYYYMMDDHH24MISS.US000')`;

describe.runIf(hasConcurrency)("a history", { timeout: 180_000 }, () => {
  test.for([1, 2])(
    "agrees with a model through kills of the loader and the service, with the seed %i",
    async (seed) => {
      const random = new SeededRandom(seed);
      const erp = await ownDatabase();
      await erp.sql("create table item (id integer primary key, step integer); insert into item values (0, 0)");
      const service = await ownService(erp.url);
      const command = ["replicate", "erp", "--to", targetUrl(), "--package-size", "7"];
      expect(await service.odp.run([...command, "--update", "history"])).toMatchObject({ code: 0 });
      const start = () => service.odp.start([...command, "--follow", "--wait", "1"]);
      let follower = start();

      const model = [{ id: 0, step: 0, from: 1, to: null as number | null }];
      let position = 1;
      for (let round = 0; round < 150; round++) {
        const statements: string[] = [];
        for (let count = random.integer(1, 12); count > 0; count--) {
          const [id, step] = [random.integer(0, 15), ++position];
          const current = model.find((version) => version.id === id && version.to === null);
          const deletes = current && random.chance(0.3);
          if (current) current.to = position;
          if (!deletes) model.push({ id, step, from: position, to: null });
          statements.push(
            deletes
              ? `delete from item where id = ${id}`
              : `insert into item values (${id}, ${step}) on conflict (id) do update set step = ${step}`,
          );
        }
        await erp.sql(statements.join(";"));
        await setTimeout(random.integer(0, 120));
        if (round % 60 === 30) await service.killAndRestart();
        if (!random.chance(0.1)) continue;
        follower.child.kill("SIGKILL");
        await follower.ended;
        if (random.chance(0.3))
          await service.odp.run(["load", "undo", "ERP_ITEM", "--to", targetUrl(), "--table", "item"]);
        follower = start();
      }
      await eventually(async () => (await service.odp.run(command)).code).toBe(0);

      // The first read has left the one row at position 0 or 1, since nobody had subscribed.
      const [{ first }] = await target("select min(odp_position)::integer as first from item");
      const units: Json[] = await service.database.sql(
        "select end_position, tsn from odp.units where snapshot_id = 0 order by 1",
      );
      const timeAt = (at: number) =>
        String(units.find(({ end_position }) => Number(end_position) >= at - 1 + first)!.tsn);
      const micros = (column: string) => `(extract(epoch from ${column}) * 1e6)::bigint::text`;
      const stored = await target(`
      select id, step, odp_position::integer - ${first - 1} as position, ${micros("odp_valid_from")} as since, ${micros("odp_valid_to")} as until
      from item order by odp_position`);
      expect(stored).toEqual(
        model.map(({ id, step, from, to }) => ({
          id,
          step,
          position: from,
          since: from > 1 ? timeAt(from) : expect.any(String),
          until: to && timeAt(to),
        })),
      );
    },
  );

  test("gives a version the times of its TSNs, and undo restores the table as it was", async () => {
    await source(items);
    await replicate("--update", "history");
    const before = await target("table item order by odp_position, id");
    await source("update item set name = 'c' where id = 1");
    await replicate();
    await source("delete from item where id = 2; update item set name = 'd'");
    await replicate();
    expect(await versions()).toEqual(["1 a.", "1 c.", "1 d", "2 b."]);
    const { items: units } = await api.get("/v1/queues/ERP_ITEM/units");
    expect(
      await rows(`select ${tsnOf("odp_valid_from")} as since, ${tsnOf("odp_valid_to")} from item where name = 'c'`),
    ).toEqual([
      units
        .map(({ tsn }: Json) => tsn)
        .sort()
        .slice(-2)
        .join(" "),
    ]);
    const after = await target("table item order by odp_position, id");
    expect(
      await odp.run(["load", "undo", "ERP_ITEM", "--to", targetUrl(), "--table", "item", "--last", "2"]),
    ).toMatchObject({ code: 0 });
    expect(await target("table item order by odp_position, id")).toEqual(before);
    await replicate();
    expect(await target("table item order by odp_position, id")).toEqual(after);
  });

  test.for([2, 10_000])("gets from a new init only what differs, in packages of %i", async (size) => {
    await source(`${items}, (3, 'c'), (4, null)`);
    await replicate("--update", "history");
    await odp.run(["replications", "delete", "erp", "--force"]);
    await source(
      "update item set name = '' where id = 4; delete from item where id = 2; insert into item values (5, 'e')",
    );
    await replicate("--replace", "--package-size", String(size));
    expect(await versions()).toEqual(["1 a", "2 b.", "3 c", "4 ", "4.", "5 e"]);
    await source("update item set name = 'f' where id = 5");
    await replicate();
    await odp.run(["load", "undo", "ERP_ITEM", "--to", targetUrl(), "--table", "item"]);
    expect(await versions()).toEqual(["1 a", "2 b.", "3 c", "4 ", "4.", "5 e"]);
  });

  test("keeps its versions through changes of columns and keys", async () => {
    await source(
      "create table item (id integer primary key, name text not null, code text, part integer); insert into item values (1, 'a', 'x', 1), (2, 'a', '07', 1)",
    );
    await replicate("--update", "history");
    await target("create view codes as select code from item where odp_valid_to is null");
    await source("alter table item alter id type bigint");
    await replicate();
    expect(await versions("id, code")).toEqual(["1 x", "2 07"]);
    await source("alter table item alter code type integer using 7, drop name");
    await replicate();
    const [{ day }] = await target("select to_char(now() at time zone 'UTC', 'YYYYMMDD') as day");
    expect(await versions(`id, code, name_until_${day}, code_until_${day}`)).toEqual([
      "1 7",
      "1 a x.",
      "2 7",
      "2 a 07.",
    ]);
    expect(await rows("table codes")).toEqual(["7", "7"]);
    await source("delete from item where id = 2; alter table item drop id, add primary key (part)");
    await replicate();
    await source("update item set code = 8");
    await replicate();
    expect(await versions("part, code")).toEqual(["1 7.", "1 7.", "1 8", "1.", "1."]);
    await source("alter table item drop constraint item_pkey; insert into item values (8, 1)");
    await replicate();
    expect((await versions("part, code")).filter((version) => !version.endsWith("."))).toEqual(["1 8", "1 8"]);
    await replicate("--verify");
  });

  test("is kept by later runs and by new tables, and is never overwritten", async () => {
    await source(items);
    await replicate("--update", "history");
    await source(
      "create table note (text text); alter table note replica identity full; insert into note values ('a'), ('a')",
    );
    await replicate();
    await source("delete from note where ctid = '(0,1)'");
    await replicate();
    expect(await versions("text", "note")).toEqual(["a", "a."]);
    expect((await tryTo("--update", "overwrite", "--replace")).stderr).toContain("keeps a history");
    const full = await odp.run(["load", "ERP_ITEM", "--to", targetUrl(), "--table", "item", "--full"]);
    expect(full.stderr).toContain("keeps a history");
    expect((await tryTo("--to", temporaryFolder(), "--update", "history")).stderr).toContain(
      "is for a Postgres database",
    );
  });

  test("can begin in tables that were overwritten until now", async () => {
    await source(`${items}; create table note (text text); insert into note values ('a')`);
    await replicate();
    expect((await tryTo("--update", "history")).stderr).toContain("Add --replace");
    await replicate("--update", "history", "--replace");
    await source("update item set name = 'c' where id = 1; update note set text = 'b'");
    await replicate();
    expect([await versions(), await versions("text", "note")]).toEqual([
      ["1 a.", "1 c", "2 b"],
      ["a.", "b"],
    ]);
  });

  test("of posted rows keeps the stamps of changes that waited on the error stack", async () => {
    const name = freshName();
    const fields = [
      { name: "ID", type: "INT4", key: true },
      { name: "DAY", type: "DATS", key: true },
      { name: "NAME", type: "STRING" },
    ];
    await api.define(name, { deltaProcess: "ABR", fields });
    await api.post(name, [{ ID: 9, DAY: null, NAME: "earlier" }]);
    const load = (...more: string[]) => odp.run(["load", ...more, name, "--to", targetUrl(), "--table", "item"]);
    await load("--update", "history", "--no-initial-data");
    await api.post(name, [{ ID: 1, DAY: null, NAME: "a" }]);
    await load("--update", "history", "--no-initial-data");
    await target("alter table item add constraint short check (length(name) < 3)");
    for (const text of ["long", "b"]) await api.post(name, [{ ID: 1, DAY: null, NAME: text }]);
    expect(await load()).toMatchObject({ code: 3 });
    await target("alter table item drop constraint short");
    expect(await load("error-run")).toMatchObject({ code: 0 });
    expect(await versions("odp_position, name")).toEqual(["1 a.", "2 long.", "3 b"]);
    expect(await rows("select odp_valid_to = lead(odp_valid_from) over (order by odp_position) from item")).toEqual([
      "",
      "true",
      "true",
    ]);
  });
});
