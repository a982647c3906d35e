import { it } from "vitest";
import { useProvider } from "../support/provider.ts";
import { runWalkThrough } from "../support/walk-through.ts";

const api = useProvider({ lab: true });

it("runs the lab's walk-through as written", async () => {
  await runWalkThrough({ page: "docs/reference/lab.md", heading: "A first fault", url: api.url });
});
