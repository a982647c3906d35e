import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { temporaryFolder } from "../support/processes.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));

it("runs the example of a CI test as written", async () => {
  const bin = temporaryFolder();
  writeFileSync(join(bin, "odp"), `#!/bin/sh\nexec "${process.execPath}" "${root}dist/cli/odp.js" "$@"\n`, {
    mode: 0o755,
  });
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
  const { stdout } = await promisify(execFile)(join(root, "examples/fault-test.sh"), { env });
  expect(stdout).toBe("The run failed, as arranged.\nEqual: 110 rows.\nExactly one initial load.\n");
});
