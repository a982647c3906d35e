import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { useSources } from "./sources/source-database.ts";
import { createTestDatabase, hasConcurrency } from "./support/database.ts";
import { root } from "./support/paths.ts";
import { temporaryFolder } from "./support/processes.ts";
import { runWalkThrough } from "./support/walk-through.ts";

const { api, url } = useSources((url) => ({ source: [`shop=${url}`] }));

test.runIf(hasConcurrency)("Serve your own data runs as written", async () => {
  const target = await createTestDatabase({ plain: true });
  onTestFinished(target.drop);
  const env = { SHOP: url(), DWH: target.url };
  await runWalkThrough({ page: "docs/serve-your-data.md", heading: "Serve your own data", url: api.url, env });
});

test("the check in Test an SAP connector runs as written", async () => {
  const folder = temporaryFolder();
  symlinkSync(join(root, "examples"), join(folder, "examples"));
  await runWalkThrough({ page: "docs/test-a-connector.md", heading: "Run the whole check", url: api.url, folder });
});
