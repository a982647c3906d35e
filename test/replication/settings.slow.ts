import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { useReplication } from "../loader/replicated.ts";
import { hasConcurrency } from "../support/database.ts";
import { temporaryFolder } from "../support/processes.ts";

const { api, odp, source, target, targetUrl, replicate, tryTo, rows } = useReplication();

const twins = `create schema sales; create table item (id integer primary key, secret text); create table sales.item (like item including all);
  insert into item values (1, 'a'); insert into sales.item values (2, 'b')`;

function fileOf(content: object) {
  const path = join(temporaryFolder(), "erp.json");
  writeFileSync(path, JSON.stringify(content));
  return (...flags: string[]) => odp.run(["replicate", path, ...flags], { env: { DWH: targetUrl() } });
}

describe.runIf(hasConcurrency)("a replication's settings", () => {
  test("come from a file, which flags override", async () => {
    await source(twins);
    const run = fileOf({
      connection: "erp",
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the file's own syntax
      to: "${DWH}",
      exclude: ["*.item.secret"],
      schema: "raw",
      rename: { "sales.item": "sold" },
      follow: false,
    });
    expect(await run()).toMatchObject({ code: 0 });
    expect([await rows("table raw.item"), await rows("table raw.sold")]).toEqual([["1"], ["2"]]);
    expect(await run("--verify")).toMatchObject({ code: 0 });
    expect(await run("--schema", "other")).toMatchObject({ code: 0 });
    expect(await rows("table other.sold")).toEqual(["2"]);
    expect(await fileOf({ connection: "erp", exlude: [] })()).toMatchObject({
      code: 4,
      stderr: expect.stringContaining("exlude"),
    });
  });

  test("name both tables that would share one, with two ways out", async () => {
    await source(twins);
    const { code, stderr } = await tryTo("--schema", "raw");
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /sales.item and public.item would share the table raw.item.*--rename sales.item=NAME.*\{schema\}/,
    );
    await replicate("--schema", "raw_{schema}");
    expect([await rows("table raw_public.item"), await rows("table raw_sales.item")]).toEqual([["1 a"], ["2 b"]]);
  });

  test("let a table go on when a namesake comes, and move it with its position if it is renamed", async () => {
    await source("create schema sales; create table sales.item (id integer primary key)");
    await replicate("--schema", "raw");
    await target("create view report as table raw.item");
    await source(
      "create table item (id integer primary key); insert into item values (1); insert into sales.item values (2)",
    );
    expect((await tryTo("--schema", "raw")).stderr).toContain("public.item failed");
    expect(await rows("table report")).toEqual(["2"]);
    const { stdout } = await replicate("--schema", "raw", "--rename", "sales.item=sold");
    expect(stdout).not.toContain("raw.sold");
    expect([await rows("table report"), await rows("table raw.item")]).toEqual([["2"], ["1"]]);
  });

  test("are refused in terms of tables and commands", async () => {
    await source(twins);
    await replicate();
    expect((await tryTo("--exclude", "sales.item")).stderr).toMatch(/end the subscriptions to sales.item.*--force/s);
    expect((await tryTo("--method", "trigger", "--publication", "dwh")).stderr).toContain(
      "A publication is read through the log",
    );
    const { body } = await api.call("PUT", "/v1/replications/second", { connection: "erp", publication: "dwh" });
    expect(body.detail).toContain("a connection has one slot");
  });
});
