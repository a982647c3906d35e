import { describe } from "vitest";
import { hasConcurrency } from "../support/database.ts";
import { tryMalformedInput } from "./malformed-input.ts";

describe.skipIf(!hasConcurrency)("malformed input", () => tryMalformedInput({ perRoute: Infinity, perParser: 150 }));
