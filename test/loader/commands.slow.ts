import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { odpFor } from "../cli/odp.ts";
import { hasConcurrency } from "../support/database.ts";
import { orderFields } from "../support/orders.ts";
import { temporaryFolder } from "../support/processes.ts";
import { useWarehouse } from "./warehouse.ts";

const { provider, transfer, url } = useWarehouse();
const { run, start } = odpFor(provider);

function folderOf(files: Record<string, object>) {
  const folder = temporaryFolder();
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(content));
  return folder;
}

const exists = async (name: string) => (await provider.call("GET", `/v1/datasources/${name}`)).status === 200;

describe("odp apply", () => {
  test("names every file that is refused and changes nothing, and a dry run tells each effect", async () => {
    const { name } = await transfer();
    await provider.subscribe(name);
    const [fresh, narrowed] = [{ fields: orderFields }, { fields: orderFields.slice(0, 2) }];
    const refused = await run(["apply", folderOf({ AFRESH: fresh, BAD: { fields: [] }, [name]: narrowed })]);
    expect(refused).toMatchObject({
      code: 4,
      stdout: "",
      stderr: expect.stringMatching(/BAD.json.*has subscriptions.*Nothing was changed/s),
    });

    const tried = await run(["apply", folderOf({ AFRESH: fresh, [name]: narrowed }), "--dry-run", "--reset"]);
    expect(tried).toMatchObject({ code: 0, stdout: `AFRESH created\n${name} data-kept\n` });
    expect(await exists("AFRESH")).toBe(false);
    expect((await provider.get(`/v1/subscriptions?datasource=${name}`)).items).toHaveLength(1);
  });

  test("takes back what it created when two files clash", async () => {
    const definition = { fields: orderFields, odata: { service: "SAME", entitySet: "Same" } };
    expect(await run(["apply", folderOf({ FIRST: definition, SECOND: definition })])).toMatchObject({
      code: 7,
      stdout: "",
    });
    expect(await exists("FIRST")).toBe(false);
  });
});

describe.runIf(hasConcurrency)("odp load", () => {
  test("fills in variables, and exits with 3 for as long as changes wait", async () => {
    const dtp = await transfer();
    await dtp.sql("create table $table (id text primary key, amount numeric check (amount > 0))");
    await dtp.postAndLoad("A EU 0");
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a transfer file's own notation
    const folder = folderOf({ orders: { datasource: dtp.name, to: "${DWH_URL}" } });
    const file = join(folder, "orders.json");
    expect(await run(["load", file])).toMatchObject({ code: 4, stderr: expect.stringContaining("is not set") });
    expect(await run(["load", file], { env: { DWH_URL: url() } })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("still holds 1 change"),
    });
    expect(readdirSync(folder)).toEqual(["orders.json"]);
  });

  test("follows a pattern, which a new DataSource joins", async () => {
    const [cwd, definition] = [temporaryFolder(), { fields: orderFields }];
    await provider.define("SALES_HEADS", definition);
    const follower = start(["load", "sales_*", "--to", "lake", "--follow", "--wait", "1", "--gather-seconds", "0"], {
      cwd,
    });
    await follower.printed(/init .* into lake\/\*\/sales_heads/);
    await provider.define("SALES_ITEMS", definition);
    await follower.printed(/init .* into lake\/\*\/sales_items/);
    await provider.ok("POST", "/v1/changes", { SALES_HEADS: [{ ID: "A" }], SALES_ITEMS: [{ ID: "A" }] });
    await follower.printed(/delta .*sales_items/);
    expect(readdirSync(join(cwd, "lake", "0000000003"))).toEqual(["sales_heads.ndjson", "sales_items.ndjson"]);
    expect(existsSync(join(cwd, "lake", "0000000004"))).toBe(false);
  });
});
