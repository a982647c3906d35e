import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";

/** Each dump is VERSION.sql, with its notes in VERSION.json. */
export const dumpFolder = "test/fixtures/dumps";

export interface DumpNotes {
  /** What the provider's clock showed. */
  madeAt: string;
  /** The checksum of each migration that had run. */
  migrations: Record<string, string>;
  /** What OData clients had stored. */
  links: { delta: string; next: string };
}

export const passwords = { admin: "admin-of-the-dump", bw: "bw-of-the-dump" };

export const checksumOf = (migration: string) =>
  createHash("sha256")
    .update(readFileSync(`migrations/${migration}`, "utf8").replaceAll("\r\n", "\n"))
    .digest("hex");
