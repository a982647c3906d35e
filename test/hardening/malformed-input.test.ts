import { describe } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { tryMalformedInput } from "./malformed-input.ts";

describe.skipIf(!hasConcurrency)("a sample of malformed input", () =>
  tryMalformedInput({ perRoute: 5, perParser: 10 }),
);
