import type { Json } from "../support/provider.ts";

/** Text that Postgres, a date parser, a plain object or a line of output might stumble over. */
export const awkwardTexts = [
  "a\u0000b",
  "\ud800",
  "",
  "__proto__",
  "constructor",
  "'\"\\%_{}<&\r\n\u{1F600}",
  "9".repeat(30),
  "0000-01-01",
  "0000-01-01T00:00:00Z",
  "9999-12-31T23:59:59-23:59",
  "x".repeat(5000),
];
const awkwardNumbers = [-1, 0, 0.5, 2 ** 31, 2 ** 53 - 1, 1e308];
const wrongKinds = [null, [[]], { toString: 1 }];

let serial = 0;

/** What the names of the route table's fixtures are, by the property that asks for one. */
const known: Record<string, () => unknown> = {
  datasource: () => "ZOWN",
  field: () => "ID",
  file: () => "spare.csv",
  variant: () => "V",
  dateId: () => "2027-01-04",
  subscriber: () => `S${++serial}`,
  identification: () => `R${++serial}`,
  password: () => "long enough",
};

/** A value that fits a JSON schema, with only what is required. */
export function sample(schema: Json, key = ""): Json {
  const [first] = schema.anyOf ?? schema.oneOf ?? [];
  if (first) return sample(first, key);
  if (schema.enum || "const" in schema) return schema.enum?.[0] ?? schema.const;
  if (schema.type === "array") return [sample(schema.items ?? {}, key === "fields" ? "field" : key)];
  if (schema.type === "object") {
    const required = (schema.required ?? []).map((name: string) => [name, sample(schema.properties[name], name)]);
    const example = key === "" && schema.example && !schema.properties?.selection ? schema.example : {};
    const named = required.filter(([name]: [string]) => name in known);
    return { ...Object.fromEntries(required), ...example, ...Object.fromEntries(named) };
  }
  if (schema.type === "string") return known[key]?.() ?? schema.default ?? schema.example ?? "ID";
  return { boolean: false, null: null }[schema.type as string] ?? Math.max(schema.minimum ?? 1, 1);
}

/** Values that fit the schema but for one place, for every place that it has. */
export function* spoil(schema: Json, key = ""): Generator<Json> {
  for (const branch of schema.anyOf ?? schema.oneOf ?? []) yield* spoil(branch, key);
  if (schema.type === "array") {
    yield [];
    for (const item of spoil(schema.items ?? {}, key)) yield [item];
  } else if (schema.type === "object") {
    for (const [name, property] of Object.entries(schema.properties ?? {})) {
      for (const value of spoil(property, name)) yield { ...sample(schema, key), [name]: value };
    }
    const others = schema.additionalProperties;
    for (const name of awkwardTexts.slice(0, others ? undefined : 1)) yield { [name]: others ? sample(others) : 1 };
    if (others) for (const value of spoil(others)) yield { ID: value };
  } else if (schema.enum || "const" in schema) yield* schema.enum ?? [schema.const];
  else if (schema.type === "string") yield* awkwardTexts;
  else if (schema.type === "integer" || schema.type === "number") yield* awkwardNumbers;
  else if (schema.type === "boolean") yield true;
  else if (!schema.anyOf && !schema.oneOf && schema.type !== "null") yield* [...awkwardTexts, ...wrongKinds];
  if (key === "") yield* wrongKinds;
}
