import { readFile } from "node:fs/promises";
import { describe, expect, it } from "vitest";
import { useProvider } from "./support/provider.ts";

const api = useProvider({ lab: true });

describe("the OpenAPI document", () => {
  it("is the one that is committed (npm run openapi writes it)", async () => {
    const committed = JSON.parse(await readFile(new URL("../openapi/openapi.json", import.meta.url), "utf8"));
    expect(await api.get("/openapi.json")).toEqual(committed);
  });

  it("names each operation, and asks for a body only where one is needed", async () => {
    const { paths } = await api.get("/openapi.json");
    const ids = Object.values<object>(paths).flatMap((path) => Object.values(path).map((found) => found.operationId));
    expect(ids).not.toContain(undefined);
    expect(new Set(ids).size).toBe(ids.length);
    expect(paths["/v1/subscriptions/{id}/requests"].post.requestBody.required).toBe(false);
    expect(paths["/v1/subscriptions"].post.requestBody.required).toBe(true);
  });

  it("is shown at /docs", async () => {
    expect(await api.get("/docs")).toContain("swagger-ui");
  });
});
