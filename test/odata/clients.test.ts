import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { OData } from "@odata/client";
import { generate } from "@sap-cloud-sdk/generator";
import { parse } from "@sap-ux/edmx-parser";
import { xml2json } from "odata-csdl";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { everyType, filledRow, Gateway } from "./gateway.ts";

const provider = useProvider();
let gateway: Gateway;
let edmx: string;

beforeAll(async () => {
  gateway = await Gateway.define(provider, [filledRow, { ID: "O'Neil/1", POSNR: 1 }], { fields: everyType });
  edmx = (await gateway.call("$metadata")).body;
});

test("@sap-ux/edmx-parser reads the $metadata", () => {
  const { version, schema } = parse(edmx);
  const [entity, links] = schema.entityTypes;
  expect([version, schema.entitySets.map(({ name }) => name)]).toEqual([
    "1.0",
    [gateway.set, `DeltaLinksOf${gateway.set}`],
  ]);
  expect(entity!.keys.map(({ name }) => name)).toEqual(["ID", "POSNR"]);
  expect(entity!.entityProperties.find(({ name }) => name === "AMOUNT")).toMatchObject({
    type: "Edm.Decimal",
    precision: 15,
    scale: 2,
  });
  expect(links!.navigationProperties).toMatchObject([{ name: "ChangesAfter" }]);
});

test("OASIS's odata-csdl finds no fault in the $metadata", () => {
  const csdl = xml2json(edmx, { strict: true });
  expect(csdl[`Z_${gateway.name}_SRV`][gateway.set]).toMatchObject({
    $Key: ["ID", "POSNR"],
    WEIGHT: { $Precision: 13, $Scale: 3 },
  });
});

test("@odata/client reads data", async () => {
  const client = OData.New({ serviceEndpoint: gateway.root, credential: { username: "reader", password: "any" } });
  const set = client.getEntitySet(gateway.set);
  expect(await set.count()).toBe(2);
  const found = await set.query(
    client.newOptions().filter(client.newFilter().field("WAERS").eq("EUR")).select(["ID", "AMOUNT"]).top(5),
  );
  expect(found).toMatchObject([{ ID: "A", AMOUNT: "8.50" }]);
  expect(await set.retrieve({ ID: "A", POSNR: "004711" })).toMatchObject({ COUNT: -7 });
});

test("the SAP Cloud SDK generates a client from the $metadata, which reads data", async () => {
  // The generated code must find the SDK, so it lives within the project.
  const scratch = fileURLToPath(new URL("../../.odp", import.meta.url));
  await mkdir(scratch, { recursive: true });
  const folder = await mkdtemp(join(scratch, "sdk-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "items.edmx"), edmx);
  await generate({ input: join(folder, "items.edmx"), outputDir: folder, skipValidation: true });

  const service = (await import(join(folder, "items", "index.ts"))).items();
  const [api, destination] = [
    service[`entityOf${gateway.name}Api`],
    { url: provider.url, username: "reader", password: "any" },
  ];
  const rows = await api.requestBuilder().getAll().execute(destination);
  expect(JSON.parse(JSON.stringify(rows[0]))).toMatchObject({
    day: "2027-01-01T00:00:00.000Z",
    time: { hours: 8, minutes: 5, seconds: 9 },
    big: filledRow.BIG,
  });
  const filters = [
    api.schema.DAY.equals(rows[0].day),
    api.schema.TIME.equals(rows[0].time),
    api.schema.WEIGHT.lessThan(0),
  ];
  expect(
    await api
      .requestBuilder()
      .getAll()
      .filter(...filters)
      .count()
      .execute(destination),
  ).toBe(1);
  expect((await api.requestBuilder().getByKey("O'Neil/1", "1").execute(destination)).posnr).toBe("000001");

  await gateway.init();
  await gateway.post([{ ID: "C", POSNR: 1 }]);
  const [link] = await service[`deltaLinksOfEntityOf${gateway.name}Api`].requestBuilder().getAll().execute(destination);
  expect([link.isInitialLoad, link.createdAt.isValid()]).toEqual([true, true]);
  expect(
    await service.operations[`subscribedToEntityOf${gateway.name}`]({}).execute(
      destination,
      ({ d }: { d: object }) => Object.values(d)[0],
    ),
  ).toEqual({ subscribedFlag: true });
});
