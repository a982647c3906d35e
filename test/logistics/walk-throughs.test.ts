import { test } from "vitest";
import { useProvider } from "../support/provider.ts";
import { runWalkThrough } from "../support/walk-through.ts";

const api = useProvider();

test("the walk-through of sales orders runs as written", () =>
  runWalkThrough({ page: "docs/reference/logistics.md", heading: "Walk-through: sales orders", url: api.url }));

test("the walk-through of payments runs as written", () =>
  runWalkThrough({ page: "docs/reference/mass-activities.md", heading: "Walk-through: payments", url: api.url }));
