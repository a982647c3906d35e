import { describe, test } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { replicateRandomRows, useTwoDatabases } from "./every-column-type.ts";

describe.runIf(hasConcurrency)("every built-in column type, read in a zone that is not UTC", () => {
  const databases = useTwoDatabases("Europe/Berlin");

  test.each([
    [100, "compare"],
    [200, "trigger"],
    [300, "log"],
  ])("arrives whole with the seed %i and the method %s", async (seed, method) => {
    await replicateRandomRows(databases, seed, 60, method);
  });
});
