import { describe, expect, test } from "vitest";
import { TestTransfer } from "../loader/warehouse.ts";
import { useSources } from "../sources/source-database.ts";
import { hasConcurrency } from "../support/database.ts";

describe.runIf(hasConcurrency)("rows with 16 MiB of bytes", () => {
  const { api, sql, table, url } = useSources();

  test("reach a target by init and delta, and a preview shows only the first", async () => {
    const bytes = "decode(repeat(md5(id::text), 1024 * 1024), 'hex')";
    const name = await table(
      "id int primary key, n int, data bytea",
      `select id, 0, ${bytes} from generate_series(1, 2) as id`,
    );
    const transfer = new TestTransfer(api, { datasource: name, to: url(), table: "copied" });
    await transfer.load();
    await sql(`update ${name} set n = 1 where id = 2`);
    await transfer.load();
    const digests = (from: string) => sql(`select id, n, md5(data) from ${from} order by id`);
    expect(await digests("copied")).toEqual(await digests(name));
    const { rows, complete } = await api.ok("POST", `/v1/datasources/${name}/preview`);
    expect([rows.length, complete]).toEqual([1, false]);
  });
});
