import { ByteWriter, ParquetWriter, type SchemaElement } from "hyparquet-writer";
import { changeModeColumn, entityCounterColumn, type TypedField } from "../../types/field.ts";
import type { Value } from "../../types/line.ts";
import { isNullable, typeOf } from "../../types/registry.ts";

type Column = TypedField & { name: string };

const changeFields: Column[] = [
  { name: changeModeColumn, type: "CHAR" },
  { name: entityCounterColumn, type: "INT4" },
];

const longestBound = 1024;

interface ParquetColumn {
  element: SchemaElement;
  convert(value: Value): unknown;
}

/** Encodes rows as a Parquet file, whose bytes are the results of `rowGroup` and then of `finish`. */
export class ParquetEncoder {
  readonly #fields: ParquetColumn[];
  /** The values of each column since the last row group. */
  readonly #data: unknown[][];
  readonly #file: ParquetFile;

  constructor(fields: Column[], changeColumns: boolean) {
    const columns = [...fields, ...(changeColumns ? changeFields : [])].map(parquetColumn);
    this.#fields = columns.slice(0, fields.length);
    this.#data = columns.map(() => []);
    this.#file = new ParquetFile(columns.map(({ element }) => element));
  }

  /** `valueAt` gives the canonical value of each field by its index. */
  add(valueAt: (index: number) => Value, { mode, counter }: { mode: string; counter: number }): void {
    const count = this.#fields.length;
    for (let index = 0; index < count; index++) this.#data[index]!.push(this.#fields[index]!.convert(valueAt(index)));
    this.#data[count]?.push(mode);
    this.#data[count + 1]?.push(counter);
  }

  /** Encodes the rows that were added since the last call. */
  rowGroup(): Buffer {
    return this.#file.rowGroup(this.#data.map((values) => values.splice(0)));
  }

  finish(): Buffer {
    return Buffer.concat([this.rowGroup(), this.#file.footer()]);
  }
}

/** Gives the bytes of a Parquet file piece by piece. */
export class ParquetFile {
  readonly #elements: SchemaElement[];
  readonly #bytes = new ByteWriter();
  readonly #file: ParquetWriter;

  constructor(elements: SchemaElement[]) {
    this.#elements = elements;
    this.#file = new ParquetWriter({
      writer: this.#bytes,
      schema: [{ name: "root", num_children: elements.length }, ...elements],
    });
  }

  rowGroup(columns: unknown[][]): Buffer {
    const columnData = this.#elements.map(({ name }, index) => ({ name, data: columns[index]! }));
    this.#file.write({ columnData, rowGroupSize: Number.POSITIVE_INFINITY });
    this.#lightenStatistics();
    return this.#takeBytes();
  }

  footer(): Buffer {
    this.#file.finish();
    return this.#takeBytes();
  }

  /** The writer keeps each row group's least and greatest values for the footer, and a text keeps its whole line alive. */
  #lightenStatistics(): void {
    for (const { meta_data: chunk } of this.#file.row_groups.at(-1)?.columns ?? []) {
      if (chunk?.type !== "BYTE_ARRAY" || !chunk.statistics) continue;
      const { min_value, max_value, null_count } = chunk.statistics;
      const areShort = [min_value, max_value].every(
        (value) => ((value as string | undefined)?.length ?? 0) <= longestBound,
      );
      chunk.statistics = areShort ? structuredClone(chunk.statistics) : { null_count };
    }
  }

  #takeBytes(): Buffer {
    const bytes = Buffer.from(this.#bytes.getBuffer());
    this.#bytes.index = 0;
    return bytes;
  }
}

export function parquetColumn(field: Column): ParquetColumn {
  const { parquet, initialIsNull } = typeOf(field);
  const { element, convert, optional } = parquet(field);
  return {
    element: { ...element, name: field.name, repetition_type: optional || isNullable(field) ? "OPTIONAL" : "REQUIRED" },
    convert: (value) => (value === null || (initialIsNull && value === "") ? null : convert(value)),
  };
}
