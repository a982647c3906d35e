import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../support/paths.ts";

const manual = readFileSync(join(root, "docs/reference/loader.md"), "utf8");

/** The manual's DuckDB query for the current rows of a folder. */
export const manualQuery = /## Folders.*?```sql\n(.*?)```/s.exec(manual)![1]!;
