import { expect, test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { amount, id, text } from "./reading.ts";

const provider = useProvider();
const fields = [id, text, amount];
const count = 30_000;
// Keys in no order and several megabytes, so that nothing fits into one batch or stays in memory.
const rows = Array.from({ length: count }, (_, at) => `K${(at * 7919) % count};"${"ä".repeat(50)}\r\n${at}";1,5\r\n`);
const file = `ID;TEXT;AMOUNT\r\n${rows.join("")}`;
const lastLine = 2 * count + 2;

test("other calls are answered during a large post, and a bad last row stores none of it", async () => {
  await provider.define("ZPOSTED", { fields });
  const post = (body) => provider.call("POST", "/v1/datasources/ZPOSTED/changes", body, { "content-type": "text/csv" });
  expect((await post(`${file}K;x;many`)).body.errors).toMatchObject([{ line: lastLine, field: "AMOUNT" }]);

  const posting = post(file);
  const health = provider.call("GET", "/health/ready");
  expect(await Promise.race([posting, health])).toBe(await health);
  expect((await posting).body).toMatchObject({ created: count });
});

test("a large upload yields the one row that changed, and its first key cannot return at its end", async () => {
  const upload = (content) => provider.ok("PUT", "/v1/files/large.csv?force=true", content);
  await upload(file);
  await provider.define("ZLARGE", { fields, source: { kind: "file", file: "large.csv", snapshot: true } });
  const subscription = await provider.subscribe("ZLARGE");
  expect(await provider.pull(subscription)).toHaveLength(count);

  await upload(`${file}K0;again;1`);
  const { error } = await provider.open(subscription);
  expect(error.errors).toMatchObject([{ line: lastLine, message: expect.stringMatching(/key of line 2\./) }]);
  await upload(file.replace(/1,5\r\n$/, "2,5"));
  expect(await provider.pull(subscription)).toMatchObject([{ AMOUNT: "2.50", ODQ_CHANGEMODE: "U" }]);
});
