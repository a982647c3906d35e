import { readFile } from "node:fs/promises";
import { describe, expect, it } from "vitest";
import { useProvider } from "./support/provider.ts";

const api = useProvider({ lab: true });

describe("the OpenAPI document", () => {
  it("is the one that is committed (npm run openapi writes it)", async () => {
    const committed = JSON.parse(await readFile(new URL("../openapi/openapi.json", import.meta.url), "utf8"));
    expect(await api.get("/openapi.json")).toEqual(committed);
  });

  it("is shown at /docs", async () => {
    expect(await api.get("/docs")).toContain("swagger-ui");
  });
});
