import fc from "fast-check";

const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const whole = (bits: number) =>
  fc.bigInt({ min: -(2n ** BigInt(bits - 1)), max: 2n ** BigInt(bits - 1) - 1n }).map(String);
const digits = (minLength: number, maxLength: number) => fc.string({ unit: oneOf(..."0019"), minLength, maxLength });
const pad = (number: number, width = 2) => String(number).padStart(width, "0");
const joined = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc
    .tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part)))
    .map((texts) => texts.join(""));
const upTo = (min: number, max: number, width = 2) => fc.integer({ min, max }).map((number) => pad(number, width));

const pieces = [..."aZ ,;\"'\\\t\n\r\v\b\f\u0001\u007f{}é東😀\ufeff\u2028", "\\N", "\\.", "NULL", "  ", "\\v"];
export const text = (maxLength: number) =>
  fc.string({ unit: oneOf(...pieces), maxLength }).map((value) => [...value].slice(0, maxLength).join(""));
const float = (numbers: fc.Arbitrary<number>) =>
  numbers.map((number) => (Object.is(number, -0) ? "-0" : String(number)));
const sign = oneOf("", "-");
const decimal = (wholeDigits: number, decimals: number) =>
  joined(sign, digits(1, wholeDigits), ".", digits(0, decimals));
const day = (lastYear: number) => joined(upTo(1, lastYear, 4), "-", upTo(1, 12), "-", upTo(1, 28));
const time = joined(upTo(0, 23), ":", upTo(0, 59), ":", upTo(0, 59), ".", digits(1, 6));
const zone = oneOf("+00", "-08", "+05:30", "+00:53:28", "-15:59");
const infinities = ["infinity", "-infinity"];
const date = fc.oneof(
  day(2100),
  day(5_874_896),
  joined(day(4000), " BC"),
  oneOf(...infinities, "4714-11-24 BC", "5874897-12-31", "0001-02-29 BC", "2024-02-29", "9999-12-31"),
);
const stamp = (suffix: string | fc.Arbitrary<string>) =>
  fc.oneof(
    joined(day(2100), " ", time, suffix),
    joined(day(294_275), " ", time, suffix),
    joined(day(4000), " ", time, suffix, " BC"),
    oneOf(...infinities, "4714-11-24 00:00:00+00 BC", "294276-12-31 23:59:59+00", "0001-01-01 00:00:00+00"),
  );
const coordinate = float(fc.double({ min: -1e9, max: 1e9, noNaN: true }));
const point = joined("(", coordinate, ",", coordinate, ")");
const bits = (minLength: number, maxLength: number) => fc.string({ unit: oneOf("0", "1"), minLength, maxLength });
const hex = (bytes: number) =>
  fc.string({ unit: oneOf(..."0123456789abcdef"), minLength: bytes * 2, maxLength: bytes * 2 });
const json = fc.oneof(
  fc.array(fc.oneof(text(6), fc.integer(), fc.boolean())).map((list) => JSON.stringify({ list }, null, "\t")),
  oneOf("null", '"null"', '""', "12345678901234567890.10", ' {"a": 1, "a": 2} '),
);
const ranges = {
  int4: ["[1,5)", "(,-2147483648]"],
  int8: ["[-9223372036854775808,0)"],
  num: ["(1.50,2.500]", "[0,Infinity]"],
  date: ['["0044-03-15 BC",2027-01-04)', "[2027-01-04,infinity]"],
  ts: ['["2027-01-04 10:15:00.123456",)'],
  tstz: ['["1880-03-02 10:15:00+01","2027-01-04 10:15:00.5-08")'],
};

/** Input texts for each of Postgres's built-in types, by the name that a column is declared with. */
export const builtInTypes: Record<string, fc.Arbitrary<string>> = {
  bool: oneOf("t", "f"),
  int2: whole(16),
  int4: whole(32),
  int8: whole(64),
  float4: float(fc.float()),
  float8: fc.oneof(float(fc.double()), decimal(16, 8)),
  numeric: fc.oneof(decimal(60, 40), oneOf("NaN", "Infinity", "-Infinity", "1e2000", "1e-2000", "0.00")),
  "numeric(10,2)": fc.oneof(decimal(8, 2), oneOf("NaN")),
  "numeric(38,10)": decimal(28, 10),
  "numeric(50,5)": decimal(45, 5),
  "numeric(5,-2)": decimal(6, 0),
  "numeric(2,5)": joined(sign, "0.000", digits(0, 2)),
  money: fc.oneof(decimal(12, 2), oneOf("-92233720368547758.08", "92233720368547758.07")),
  text: text(12),
  varchar: text(12),
  "varchar(5)": text(5),
  bpchar: text(5),
  "char(4)": text(4),
  '"char"': oneOf("a", " ", "\\", "", "\\303"),
  name: text(8),
  bytea: joined("\\x", fc.nat(20).chain(hex)),
  date,
  time: fc.oneof(time, oneOf("24:00:00", "00:00:00")),
  "time(2)": time,
  timetz: joined(fc.oneof(time, oneOf("24:00:00")), zone),
  timestamp: stamp(""),
  "timestamp(0)": stamp(""),
  timestamptz: stamp(zone),
  "timestamptz(3)": stamp(zone),
  interval: joined(whole(16), " months ", whole(16), " days ", sign, time),
  "interval day to second(3)": joined(whole(16), " days ", sign, time),
  "interval year": joined(whole(8), " years"),
  uuid: hex(16),
  json: fc.oneof(json, oneOf('"\\u0000"', "1e999999")),
  jsonb: json,
  jsonpath: oneOf('$.a[*] ? (@ > 1.50 && @.b == "x\\ty")', "strict $"),
  xml: oneOf('<a b="1">é\n\t</a>', "text &amp; <b/> ", ""),
  inet: fc.oneof(fc.ipV4(), joined(fc.ipV4(), "/24"), oneOf("::1", "2001:db8::1/64")),
  cidr: oneOf("10.0.0.0/8", "10.1.2.3/32", "2001:db8::/32"),
  macaddr: hex(6),
  macaddr8: hex(8),
  bit: bits(1, 1),
  "bit(5)": bits(5, 5),
  varbit: bits(0, 70),
  point,
  line: joined("{1,", coordinate, ",", coordinate, "}"),
  lseg: joined("[", point, ",", point, "]"),
  box: joined(point, ",", point),
  path: joined("[", point, ",", point, ",", point, "]"),
  polygon: joined("(", point, ",", point, ",", point, ")"),
  circle: joined("<", point, ",", digits(1, 5), ">"),
  tsvector: oneOf("", "'a':1A 'b c':2,3", "'it''s' 'back\\\\slash'"),
  tsquery: oneOf("a & (b | !c)", "'a':*A <2> b"),
  ...Object.fromEntries(
    Object.entries(ranges).flatMap(([name, values]) => [
      [`${name}range`, oneOf("empty", "(,)", ...values)],
      [`${name}multirange`, oneOf("{}", ...values.map((value) => `{${value}}`))],
    ]),
  ),
  ...Object.fromEntries(["oid", "xid", "cid", "xid8"].map((name) => [name, fc.nat().map(String)])),
  tid: oneOf("(0,1)", "(4294967295,65535)"),
  pg_lsn: joined(hex(4), "/", hex(4)),
  pg_snapshot: oneOf("10:20:10,14,15", "3:3:"),
  txid_snapshot: oneOf("10:20:10,14,15"),
  int2vector: oneOf("1 2 3", ""),
  oidvector: oneOf("23 25"),
  refcursor: text(5),
  aclitem: oneOf("pg_monitor=r/pg_monitor"),
  regclass: oneOf("pg_class", "-"),
  regcollation: oneOf('"C"'),
  regconfig: oneOf("english"),
  regdictionary: oneOf("simple"),
  regnamespace: oneOf("pg_catalog"),
  regoper: oneOf("||/"),
  regoperator: oneOf("+(integer,integer)"),
  regproc: oneOf("now"),
  regprocedure: oneOf("sum(integer)"),
  regrole: oneOf("pg_monitor"),
  regtype: oneOf("character varying", "integer[]"),
};

/** An array's input text, with NULLs among its elements and sometimes bounds of its own. */
export function arrayOf(type: string, element: fc.Arbitrary<string>) {
  const quoted = fc.option(
    element.map((value) => `"${value.replace(/["\\]/g, "\\$&")}"`),
    { nil: "NULL" },
  );
  return fc.tuple(fc.array(quoted, { maxLength: 3 }), fc.boolean()).map(([values, hasBounds]) => {
    const list = `{${values.join(type === "box" ? ";" : ",")}}`;
    return hasBounds && values.length > 0 ? `[0:${values.length - 1}]=${list}` : list;
  });
}
