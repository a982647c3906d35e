import { ValueError } from "../codec.ts";
import type { TypeDescriptor } from "../descriptor.ts";
import { edmString } from "../edm.ts";
import { either } from "../samples.ts";
import { stringTraits } from "../text-traits.ts";

function readJson(text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch {
    throw new ValueError("is not JSON; a string must hold JSON text, with quotes of its own around any text");
  }
}

/**
 * JSON text, kept as it was written. It is delivered as a string, so that no reader rounds its numbers
 * and the JSON value null stays apart from a field that is null.
 */
export const JSON_TEXT: TypeDescriptor = {
  ...stringTraits,
  codec: () => ({
    initial: "null",
    fromText: readJson,
    fromNumber: (value) => readJson(String(value)),
    fromLongNumber: String,
    fromBoolean: String,
    fromStructure: readJson,
  }),
  characters: "any",
  edm: () => [edmString({})],
  postgres: {
    propose: ({ family }) => (family === "json" ? {} : undefined),
    reading: (_, { family }) => ({ exact: family === "json" }),
    comparison: () => undefined,
    family: "json",
    targetType: () => "json",
    rounds: () => false,
    inputPrefix: "",
  },
  file: { ...stringTraits.file, keepsBlanks: true },
  sample: either(
    (_, random) => `{"id": ${random.integer(1, 1e9)}, "open": ${random.chance(0.5)}}`,
    () => ["null", "[]", '"a\\tb"', "12345678901234567890.10", '{"a": 1,\n "a": "東京"}'],
  ),
};
