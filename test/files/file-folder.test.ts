import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { freshName, useProvider } from "../support/provider.ts";
import { amount, id } from "./reading.ts";

const parent = mkdtempSync(join(tmpdir(), "odp-files-"));
const files = join(parent, "in");
for (const folder of ["in/daily", "in-private"]) mkdirSync(join(parent, folder), { recursive: true });
writeFileSync(join(parent, "in-private/secret.csv"), "ID,AMOUNT\nSECRET,1");
afterAll(() => rmSync(parent, { recursive: true }));

const provider = useProvider({ files });
const write = (name, rows) => writeFileSync(join(files, name), `ID,AMOUNT\n${rows}`);
const define = (name, file) =>
  provider.call("PUT", `/v1/datasources/${name}`, {
    fields: [id, amount],
    source: { kind: "file", file, snapshot: true },
  });

async function subscribeTo(file) {
  const name = freshName();
  await define(name, file);
  const subscription = await provider.subscribe(name);
  return {
    pull: async () => (await provider.pull(subscription)).map((row) => `${row.ODQ_CHANGEMODE} ${row.ID}`),
    open: () => provider.open(subscription),
  };
}

test("a file is read again only when it has changed, even to the same size", async () => {
  write("one.csv", "A,1");
  const { pull, open } = await subscribeTo("one.csv");
  expect(await pull()).toEqual(["C A"]);
  expect(JSON.stringify((await open()).log)).toMatch(/not read again/);
  write("one.csv", "A,2");
  expect(await pull()).toEqual(["U A"]);
});

test("the files of a pattern are one table", async () => {
  write("daily/1.csv", "A,1\nB,1");
  write("daily/~$1.csv", "LOCK,1");
  write("daily/notes.txt", "NOTE,1");
  const { pull, open } = await subscribeTo("daily/*.csv");
  expect(await pull()).toEqual(["C A", "C B"]);
  write("daily/2.csv", "C,1\nB,2");
  expect((await open()).error.detail).toMatch(/Line 3.*in daily\/2.csv repeats the key of line 3 in daily\/1.csv/);
  write("daily/2.csv", "C,x");
  expect((await open()).error.errors).toMatchObject([{ file: "daily/2.csv", line: 2, field: "AMOUNT" }]);
  write("daily/2.csv", "C,1");
  rmSync(join(files, "daily/1.csv"));
  expect(await pull()).toEqual(["C C", "D A", "D B"]);
});

test.each([
  "../in-private/secret.csv",
  "daily/../../in-private/secret.csv",
  join(parent, "in-private/secret.csv"),
  "..\\x",
  "*/x.csv",
  "a\0",
])("the name %j is refused", async (file) => {
  expect((await define(freshName(), file)).status).toBe(400);
  expect((await provider.call("POST", `/v1/files/${encodeURIComponent(file)}/proposal`)).status).toBe(400);
});

test("a link may lead to a file in the folder, but not out of it", async () => {
  write("target.csv", "A,1");
  symlinkSync("target.csv", join(files, "latest.csv"));
  symlinkSync("../in-private/secret.csv", join(files, "out.csv"));
  symlinkSync("../in-private", join(files, "outside"));
  expect(await (await subscribeTo("latest.csv")).pull()).toEqual(["C A"]);
  for (const file of ["out.csv", "ou?.csv", "outside/secret.csv", "outside/*"]) {
    expect((await (await subscribeTo(file)).open()).error.detail).toMatch(/leads out of the files folder/);
  }
});

test("an upload does not silently hide a file in the folder", async () => {
  write("both.csv", "A,1");
  await provider.ok("PUT", "/v1/files/both.csv", "ID,AMOUNT\nB,1");
  expect((await (await subscribeTo("both.csv")).open()).error.detail).toMatch(/both an upload and a file/);
});

test("the service does not start on a folder that is not there", async () => {
  await expect(provider.startInstance({ files: join(parent, "missing") })).rejects.toThrow(
    /--files must name a folder/,
  );
});
