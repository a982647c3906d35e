import { test } from "vitest";
import { useProvider } from "./support/provider.ts";
import { runWalkThrough } from "./support/walk-through.ts";

// The parts that need further databases or a second provider are in guides.slow.ts.
const provider = useProvider({ lab: true });

test("Pull deltas runs as written", () =>
  runWalkThrough({ page: "docs/pull-deltas.md", heading: "Pull deltas", url: provider.url }));

test("Test an SAP connector runs as written, up to the check", async () => {
  await runWalkThrough({ page: "docs/test-a-connector.md", heading: "Connect", url: provider.url });
  await runWalkThrough({ page: "docs/test-a-connector.md", heading: "Cause a fault", url: provider.url });
});
