import { ValueError } from "./codec.ts";
import { type EdmMapping, edmString, parquetText, stringTraits, type TypeDescriptor } from "./descriptor.ts";
import { abapReading, comparesAs, plainText } from "./postgres-mapping.ts";
import { either, hexDigits, run } from "./samples.ts";

/** Bytes, as upper-case hex. */
export const RAW: TypeDescriptor = {
  ...stringTraits,
  length: { most: 32_000, optional: true },
  codec: ({ length = Number.POSITIVE_INFINITY }) => ({
    initial: "",
    verbatim: `(?:[\\dA-F]{2}){0,${Math.min(length, 64)}}`,
    fromText(text) {
      if (text.length % 2 === 1 || /[^\da-f]/i.test(text))
        throw new ValueError("must be hex, two digits for each byte");
      if (text.length <= length * 2) return text.toUpperCase();
      throw new ValueError(`is too long: ${text.length / 2} bytes, and the field holds ${length}`);
    },
  }),
  edm({ length }) {
    const text = edmString({ MaxLength: length && length * 2 });
    const bound: EdmMapping["bound"] = (literal, read) =>
      literal.kind === "binary" ? { value: read(literal.value.replaceAll("-", "")) } : text.bound(literal, read);
    const base64 = (hex: string): string => Buffer.from(hex, "hex").toString("base64");
    return [
      { ...text, bound },
      { type: "Binary", facets: { MaxLength: length }, text: base64, bound, example: "binary'00FF'" },
    ];
  },
  postgres: {
    propose: ({ family }) => (family === "bytea" ? {} : undefined),
    reading: ({ length }, column) => ({ ...abapReading(column), exact: column.family === "bytea" && !length }),
    comparison: (_, { family }) =>
      family === "bytea"
        ? { by: "text", keepsBlanks: false, canonical: (text) => text, variants: () => undefined }
        : undefined,
    family: "bytea",
    targetType: () => "bytea",
    rounds: () => false,
    inputPrefix: "\\x",
  },
  parquet: () => ({ element: { type: "BYTE_ARRAY" }, convert: (hex) => Buffer.from(hex, "hex") }),
  file: { notation: "text", keepsBlanks: false, width: () => undefined },
  sample: either(
    ({ length = 16 }, random) => run(hexDigits, 2 * Math.min(length, 16), random),
    ({ length = 16 }) => ["", "00", "FF".repeat(Math.min(length, 64))],
  ),
};

const uuidPattern = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
const canonicalUuid = new RegExp(`^${uuidPattern}$`);

/** SAP keeps a GUID as 32 hex digits. */
function readUuid(text: string): string {
  if (canonicalUuid.test(text)) return text;
  const hex = text
    .trim()
    .replace(/^\{(.*)\}$/, "$1")
    .replaceAll("-", "")
    .toLowerCase();
  if (!/^[\da-f]{32}$/.test(hex)) throw new ValueError("is not a UUID, which has 32 hex digits");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

const edmGuid: EdmMapping = {
  type: "Guid",
  facets: {},
  bound: ({ kind, value }) => (kind === "binary" || kind === "string" ? { value: readUuid(value) } : undefined),
  example: "guid'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
};

export const UUID: TypeDescriptor = {
  ...stringTraits,
  codec: () => ({ initial: readUuid("0".repeat(32)), verbatim: uuidPattern, fromText: readUuid }),
  edm: () => [edmGuid],
  postgres: {
    propose: ({ family }) => (family === "uuid" ? {} : undefined),
    reading: (_, column) => ({ convert: plainText(column), exact: column.family === "uuid" }),
    comparison: (_, { family }) => (family === "uuid" ? comparesAs("uuid") : undefined),
    family: "uuid",
    targetType: () => "uuid",
    rounds: () => false,
    inputPrefix: "",
  },
  // Spark refuses Parquet's own type for it.
  parquet: () => parquetText,
  sample: either(
    (_, random) => run(hexDigits, 32, random),
    () => ["0".repeat(32), "f".repeat(32)],
  ),
};
