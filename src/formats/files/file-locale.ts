import type { Column } from "../../model/datasource.ts";
import type { DecimalNotation, FileOptions } from "../../model/file-options.ts";
import { ValueError } from "../../types/codec.ts";
import { type Field, isNullable, isNumeric } from "../../types/field.ts";
import type { Convention, Normalizer } from "./convention.ts";
import { type DateOrder, dateConvention, dateFormats, momentNormalizer, normalizeTime } from "./local-dates.ts";
import { notationConvention, numberNormalizer } from "./local-numbers.ts";

const isoOrPacked = /^\d{4}(?:-\d\d-|\d\d)\d\d$/;

/** How one file writes its numbers and dates. */
export class FileLocale {
  readonly notation: Convention<DecimalNotation>;
  readonly dates: Convention<DateOrder>;
  readonly #options: FileOptions;

  constructor(options: FileOptions) {
    this.notation = notationConvention(options.decimalNotation);
    this.dates = dateConvention(options.dateFormat);
    this.#options = options;
  }

  get found(): Pick<FileOptions, "decimalNotation" | "dateFormat"> {
    const { way } = this.dates;
    return { decimalNotation: this.notation.way, dateFormat: this.#options.dateFormat ?? (way && dateFormats[way]) };
  }

  conventionOf(field: Field): Convention | undefined {
    return isNumeric(field) ? this.notation : isNullable(field) ? this.dates : undefined;
  }

  /** The column as it reads this file's cells. */
  adapt(column: Column): Column {
    const { read } = column;
    const normalize = this.#normalizerFor(column);
    const fromText = (text: string): string => read(normalize && text ? normalize(text) : text);
    const fromNumber = isNumeric(column) ? read : (value: number) => fromText(digitsOf(value));
    return { ...column, read: (cell) => (typeof cell === "number" ? fromNumber(cell) : fromText(cell as string)) };
  }

  #normalizerFor(field: Field): Normalizer | undefined {
    const { separator, dateFormat } = this.#options;
    if (isNumeric(field)) {
      const holdsThreeDecimals = field.type === "FLTP" || (field.decimals ?? 0) >= 3;
      return numberNormalizer(this.notation, separator === "," && holdsThreeDecimals);
    }
    if (field.type === "TIMS") return (text) => (text.length === 8 && text[5] === ":" ? text : normalizeTime(text));
    if (!isNullable(field)) return undefined;
    const normalize = momentNormalizer(this.dates, dateFormat);
    if (field.type !== "DATS") return (text) => normalize(text).replace(/^\d{4}-\d\d-\d\d$/, "$&T00:00:00");
    return (text) =>
      !dateFormat && isoOrPacked.test(text) ? text : normalize(text).replace(/T00:00:00(?:\.0+)?Z?$/, "");
  }
}

/** A sheet's number in a field that is not numeric. */
function digitsOf(value: number): string {
  if (Math.abs(value) < 1e15) return String(value);
  throw new ValueError("has lost digits, since a spreadsheet keeps only 15 of a number; format the column as text");
}
