import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // The default mode is "test". The others are "slow", "browser" and "package".
    include: [`test/**/*.${mode}.ts`],
    globalSetup: "test/support/global-setup.ts",
    // Loading the service anew for each file would take longer than most files' tests.
    isolate: false,
    maxWorkers: Math.max(2, availableParallelism()),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    ...(mode === "browser" && { expect: { poll: { timeout: 15_000 } } }),
  },
}));
