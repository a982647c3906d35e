import type { Column } from "../../model/datasource.ts";
import type { SeededRandom } from "../../random/seeded-random.ts";
import type { AbapType } from "../../types/field.ts";
import { integerRanges } from "../../types/number-codecs.ts";

/** `varied` draws from the field's whole range, for when a value must differ from others. */
export type Style = "plausible" | "varied" | "awkward";

type Draw = (column: Column, random: SeededRandom) => string;

const capitals = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"];
const digits = capitals.slice(26);
const hexDigits = [..."0123456789ABCDEF"];
const adjectives = ["Steel", "Copper", "Compact", "Heavy", "Sealed", "Spare", "Coated", "Standard"];
const nouns = ["pump", "valve", "bearing", "gasket", "motor", "flange", "cable", "filter", "bracket", "sensor"];
const customized: Partial<Record<AbapType, string[]>> = {
  CLNT: ["100"],
  CUKY: ["EUR", "USD", "GBP", "CHF"],
  UNIT: ["ST", "KG", "L", "M"],
  LANG: ["E", "D", "F"],
};
const awkwardTexts = [
  ...["", "007", "0", "  indented", "null", "1e5", "=1+1"],
  ...["O'Neil", 'say "hi"', "a,b;c", "back\\slash", "<b>&amp;", "two\nlines", "a\ttab", "Größe", "東京", "🚚"],
];
const awkwardKeyStarts = ["'", "''", '"', "/", "\\", " ", "%2F", "&", "+", "#", "?", ",", ")", "Ü"];
/** No value depends on the day on which it is generated. */
const firstSecond = Date.UTC(2026, 0, 1) / 1000;
const year = 365 * 86_400;

/** A value that the field accepts, spelled as in a post. */
export function drawValue(column: Column, random: SeededRandom, style: Style): string {
  const usual = customized[column.type];
  if (usual) return style === "varied" ? run(capitals, column.length!, random) : random.pick(usual);
  return draws[column.type as keyof typeof draws][style](column, random);
}

function run(characters: string[], length: number, random: SeededRandom): string {
  let text = "";
  while (text.length < length) text += random.pick(characters);
  return text;
}

const fit = (text: string, { length }: Column): string => [...text].slice(0, length).join("");
const code: Draw = ({ length = 10 }, random) => run(capitals, Math.min(length, 10), random);
const number: Draw = ({ length = 0 }, random) => run(digits, Math.min(length, 10), random);

const text: Record<Style, Draw> = {
  plausible(column, random) {
    const { length = Infinity, conversion, key } = column;
    if (conversion === "ALPHA") return run(digits, Math.min(length, key ? 8 : 5), random);
    if (length === 1) return random.pick(key ? capitals : ["", "X"]);
    if (key) return code(column, random);
    if (length < 16) return fit(`${random.pick(capitals.slice(0, 4))}${random.pick(["100", "200", "300"])}`, column);
    return `${random.pick(adjectives)} ${random.pick(nouns)}`;
  },
  varied: code,
  awkward(column, random) {
    if (!column.key)
      return random.chance(0.1)
        ? "W".repeat(Math.min(column.length ?? 1000, 1000))
        : fit(random.pick(awkwardTexts), column);
    if (random.chance(0.25)) return fit(`00${run(digits, 5, random)}`, column);
    return fit(random.pick(awkwardKeyStarts) + code(column, random), column);
  },
};

function decimalOf({ length = 0, decimals = 0 }: Column, mostWhole: number, random: SeededRandom): string {
  return `0${run(digits, Math.min(length - decimals, mostWhole), random)}.${run(digits, decimals, random)}`;
}

const decimal: Record<Style, Draw> = {
  plausible: (column, random) => decimalOf(column, column.type === "CURR" ? 4 : 2, random),
  varied: (column, random) => decimalOf(column, 10, random),
  awkward({ length = 0, decimals = 0 }, random) {
    const widest = `${"9".repeat(length - decimals)}.${"9".repeat(decimals)}`;
    return random.pick([widest, `-${widest}`, "0", `1e-${decimals}`, `-1e-${decimals}`]);
  },
};

const rangeOf = ({ type }: Column): readonly [bigint, bigint] => integerRanges[type as keyof typeof integerRanges];

const integer: Record<Style, Draw> = {
  plausible: (column, random) =>
    String(random.integer(1, Math.min(column.key ? 1e8 : 200, Number(rangeOf(column)[1])))),
  varied: (column, random) => String(random.integer(0, Math.min(2 ** 31 - 1, Number(rangeOf(column)[1])))),
  awkward(column, random) {
    const [least, most] = rangeOf(column);
    // The least integer has no negative, which a key figure needs for its before image.
    return String(random.pick([most, column.keyFigure ? -most : least, 0n]));
  },
};

/** Cuts a part out of an ISO time. */
function moment(start: number, end: number, awkward: string[]): Record<Style, Draw> {
  const within =
    (seconds: number): Draw =>
    (_, random) =>
      new Date((firstSecond + random.integer(0, seconds - 1)) * 1000).toISOString().slice(start, end);
  return { plausible: within(year), varied: within(100 * year), awkward: (_, random) => random.pick(awkward) };
}

function either(usual: Draw, awkward: (column: Column) => string[]): Record<Style, Draw> {
  return { plausible: usual, varied: usual, awkward: (column, random) => random.pick(awkward(column)) };
}

const draws = {
  CHAR: text,
  STRING: text,
  NUMC: either(number, ({ length = 0 }) => ["0", "1", "9".repeat(length)]),
  DEC: decimal,
  CURR: decimal,
  QUAN: decimal,
  INT1: integer,
  INT2: integer,
  INT4: integer,
  INT8: integer,
  FLTP: either(
    (_, random) => String(random.integer(0, 1e8) / 1000),
    () => ["0", "0.30000000000000004", "1.7976931348623157e308", "-5e-324"],
  ),
  DATS: moment(0, 10, ["", "9999-12-31", "0001-01-01", "1969-12-31", "2028-02-29"]),
  TIMS: moment(11, 19, ["00:00:00", "23:59:59", "00:00:01"]),
  TIMESTAMP: moment(0, 19, ["", "9999-12-31T23:59:59Z", "1969-12-31T23:59:59Z"]),
  TIMESTAMPL: moment(0, 19, ["", "9999-12-31T23:59:59.9999999Z", "2026-01-01T00:00:00.0000001Z"]),
  RAW: either(
    ({ length = 16 }, random) => run(hexDigits, 2 * Math.min(length, 16), random),
    ({ length = 16 }) => ["", "00", "FF".repeat(Math.min(length, 64))],
  ),
} satisfies Partial<Record<AbapType, Record<Style, Draw>>>;
