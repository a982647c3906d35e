import { expect, test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { rawCall } from "../support/raw-call.ts";

const provider = useProvider({ publicUrl: "https://odp.example/base/" });
const statusWith = async (headers: Record<string, string>, path = "/v1/datasources") =>
  (await rawCall(provider.url + path, { headers })).status;

test.each([
  ["localhost:8000", 200],
  ["LOCALHOST", 200],
  ["[::1]:8000", 200],
  ["odp.example", 200],
  ["other.example", 403],
  ["localhost.other.example", 403],
  ["127.0.0.1.other.example", 403],
])("with no user defined, the Host %s gets %i", async (host, status) => {
  expect(await statusWith({ host })).toBe(status);
});

test.each([
  [{ origin: "https://other.example" }, 403],
  [{ origin: "null" }, 403],
  [{ origin: "http://127.0.0.1:1" }, 403],
  [{ "sec-fetch-site": "cross-site" }, 403],
  [{ "sec-fetch-site": "same-site" }, 403],
  [{ "sec-fetch-site": "none" }, 200],
  [{ "sec-fetch-site": "same-origin", origin: "https://odp.example" }, 200],
  [{ "sec-fetch-site": "same-origin", origin: "http://localhost:9", host: "localhost:9" }, 200],
])("a call with %j gets %i", async (headers, status) => {
  expect(await statusWith(headers)).toBe(status);
});

test("another site may link to the docs, but not to the API however its path is written", async () => {
  const link = { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" };

  expect(await statusWith(link, "/docs")).toBe(200);
  expect(await statusWith({ ...link, "sec-fetch-dest": "iframe" }, "/docs")).toBe(403);
  expect(await statusWith(link)).toBe(403);
  expect(await statusWith(link, "/%761/datasources")).toBe(403);
});

test("the public URL is the address in the API description and in suggested commands", async () => {
  expect((await provider.get("/openapi.json")).servers).toEqual([{ url: "https://odp.example/base" }]);
  const { body } = await provider.call("POST", "/v1/subscriptions", "a=b", { "content-type": "text/plain" });
  expect(body.detail).toContain("'https://odp.example/base/v1/subscriptions'");
});

test("with a user, any Host is served and other sites are still refused", async () => {
  await provider.ok("PUT", "/v1/users/ada", { password: "pass", roles: ["admin"] });
  const { headers } = provider.as("ada", "pass");

  expect(await statusWith({ ...headers, host: "other.example" })).toBe(200);
  expect(await statusWith({ ...headers, origin: "https://other.example" })).toBe(403);
});
