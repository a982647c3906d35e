import { hash } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { id } from "./reading.ts";

const password = "a long test password";
const provider = useProvider({ adminPassword: password });
let admin = provider.as("admin", password);
beforeAll(() => {
  admin = provider.as("admin", password);
});

test("an upload comes back byte for byte, until it is replaced or deleted", async () => {
  const path = `/v1/files/${encodeURIComponent("März (2).csv")}`;
  const bytes = Buffer.alloc(5_000_001, Buffer.from(Array.from({ length: 251 }, (_, byte) => byte)));
  const stored = await admin.call("PUT", path, bytes, { "content-type": "application/x-www-form-urlencoded" });
  expect(stored).toMatchObject({ status: 201, body: { bytes: bytes.length, sha256: hash("sha256", bytes) } });
  const download = await fetch(admin.url + path, { headers: admin.headers });
  expect(Buffer.from(await download.arrayBuffer()).equals(bytes)).toBe(true);

  expect((await admin.call("PUT", path, "new")).status).toBe(200);
  expect(await admin.get(path)).toBe("new");
  await admin.ok("DELETE", path);
  expect((await admin.call("GET", path)).status).toBe(404);
  expect((await admin.call("DELETE", path)).status).toBe(404);
});

test("of uploads under one name at once, one stays whole", async () => {
  const contents = ["a", "b", "c", "d"].map((letter) => letter.repeat(600_000));
  await Promise.all(contents.map((content) => admin.ok("PUT", "/v1/files/raced", content)));
  expect(contents.includes(await admin.get("/v1/files/raced"))).toBe(true);
});

test("uploads are listed in pages, with the DataSources that read them", async () => {
  for (const name of ["list-1", "list-2"]) await admin.ok("PUT", `/v1/files/${name}`, "ID");
  await admin.define("ZLISTED", { fields: [id], source: { kind: "file", file: "list-2" } });
  const first = await admin.get("/v1/files?pattern=list*&limit=1");
  expect(first.items).toMatchObject([{ name: "list-1", datasources: [] }]);
  expect(await admin.get(`/v1/files?pattern=list*&cursor=${first.next}`)).toMatchObject({
    items: [{ name: "list-2", datasources: ["ZLISTED"] }],
    next: null,
  });
});

test("a producer reaches only the files of its own DataSources, and a subscriber none", async () => {
  await admin.ok("PUT", "/v1/users/sales", { password, roles: ["producer"], datasources: ["ZSALES*"] });
  await admin.ok("PUT", "/v1/users/reader", { password, roles: ["subscriber"] });
  const readers = { ZSALES_1: "orders.csv", ZSALES_2: "zsales-and-pay.csv", ZPAY: "zsales-and-pay.csv" };
  for (const [name, file] of Object.entries(readers))
    await admin.define(name, { fields: [id], source: { kind: "file", file } });
  const sales = provider.as("sales", password);
  const statusOf = async (user, file) => (await user.call("PUT", `/v1/files/${file}`, "ID")).status;
  expect(await statusOf(sales, "orders.csv")).toBe(201);
  expect(await statusOf(sales, "zsales-new.csv")).toBe(201);
  expect(await statusOf(sales, "zsales-and-pay.csv")).toBe(403);
  expect(await statusOf(sales, "other.csv")).toBe(403);
  expect(await statusOf(provider.as("reader", password), "orders.csv")).toBe(403);
  expect((await sales.get("/v1/files")).items.map(({ name }) => name)).toEqual(["orders.csv", "zsales-new.csv"]);
});
