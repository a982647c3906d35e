import type { DataSource } from "../../model/datasource.ts";
import type { FileOptions } from "../../model/file-options.ts";
import { type Posting, postingsPerBatch, rowEncoder, type Target } from "../../model/posting.ts";
import { RowErrors } from "../../model/row-errors.ts";
import { changeModeColumn } from "../../types/field.ts";
import { storesNull, typeOf } from "../../types/registry.ts";
import { deliveredRowTest } from "../csv/csv-layout.ts";
import { deliveredLines } from "../csv/delivered-lines.ts";
import { needsNotation, verbatimRows } from "../csv/verbatim-rows.ts";
import { hasLostDigits, looksDamaged, lostDigits, withoutFraction } from "../grid/damaged-ids.ts";
import { type Convention, isNumber, localeOf, Unsettled } from "../grid/file-locale.ts";
import { type Cell, charactersPerBatch, type FileRow, isFilled } from "../grid/grid.ts";
import { type Payload, withinRowBytes } from "../payload.ts";
import { dataRows, valuesUnder } from "./data-rows.ts";
import { candidateGrids, findLayout } from "./find-layout.ts";
import { type ColumnMatch, headingLookup, matchColumns, type Purpose } from "./match-columns.ts";

type ReadOptions = FileOptions & { purpose: Purpose };

interface OpenFile {
  /** How the file is read. Notation and dates are known once a value has shown them. */
  details(): { format: FileOptions; ignoredColumns: ColumnMatch["ignored"] };
  postings(): AsyncIterable<Posting[]>;
}

/** Gives the rows that are right. If any is not, it throws before it ends. Either way it fills in `details`. */
export async function* readFile(
  payload: Payload,
  source: DataSource,
  options: ReadOptions,
  details?: object,
): AsyncIterable<Posting[]> {
  const taken = { line: 0, isComplete: false };
  const { purpose, encoding = "utf-8", ...others } = options;
  const hasOptions = encoding.toLowerCase() !== "utf-8" || Object.keys(others).length > 0;
  if (purpose === "changes" && !hasOptions && !details) yield* deliveredLines(payload, source, taken);
  if (taken.isComplete) return;
  const file = await openFile(payload, source, options, taken.line);
  try {
    yield* file.postings();
  } finally {
    if (details) Object.assign(details, file.details());
  }
}

/** The rows up to `takenLine` have been given already, and have shown decimal points if any field has decimals. */
async function openFile(
  payload: Payload,
  source: DataSource,
  options: ReadOptions,
  takenLine: number,
): Promise<OpenFile> {
  const errors = new RowErrors("line");
  const lookup = headingLookup(source);
  const expected = { isHeading: (cell: Cell) => lookup(cell).length > 0, columns: source.columns.length };
  const layout = await findLayout(await candidateGrids(payload, options, source.columns), expected, options);
  const match = matchColumns(layout, { ...options, source, lookup, errors });
  const { format } = layout.grid;
  const locale = localeOf(layout.grid, options);
  if (takenLine > 1 && needsNotation(source)) locale.notation.prove("point");
  const targets = match.targets.map((target) => (typeof target === "object" ? locale.adapt(target) : target));
  const encode = rowEncoder(source, targets, errors, options.purpose === "source");
  const isDelivered = deliveredRowTest(layout.header, match.declared);
  // A row with a change mode is no total.
  const settings = {
    ...(targets.includes(changeModeColumn) && { totalRows: "keep" as const }),
    ...options,
    format: format.format,
  };
  const rows = (): AsyncIterable<FileRow[]> => dataRows(layout, settings, isDelivered);

  for (const { column } of match.ignored) {
    const values = layout.sample.map(({ cells }) => cells[column - 1]).filter(isFilled);
    if (values.every((cell) => isNumber(String(cell)))) for (const cell of values) locale.notation.notice(cell);
  }

  const survey = (convention: Convention): Promise<void> => {
    const applies = match.declared.map(
      (target) => typeof target === "object" && locale.conventionOf(target) === convention,
    );
    return convention.survey(valuesUnder(rows(), applies));
  };

  const takeVerbatim = verbatimRows(source, match.targets, format, locale.notation);
  // Quotes say nothing in a file that puts them around everything, or around a decimal comma.
  const isLiteral = (row: FileRow, at: number): boolean =>
    layout.grid.isDelivered === true ||
    isDelivered?.(row) === true ||
    (format.format !== "xlsx" &&
      row.isQuoted?.(at) === true &&
      !layout.header?.isQuoted?.(at) &&
      !String(row.cells[at]).includes(","));
  const valuesOf = rowValues(match.targets, errors, isLiteral);
  const postingOf = (row: FileRow): Posting | undefined => {
    if (row.line <= takenLine) return undefined;
    const verbatim = takeVerbatim?.(row);
    if (verbatim) return verbatim;
    const isDoubtful = row.hasDoubtfulQuote && options.quote === undefined && !isDelivered?.(row);
    const fault = isDoubtful ? doubtfulQuote : misfit(row, match, settings);
    const values = fault === undefined ? valuesOf(row) : undefined;
    const posting = values && encode(values, row.line);
    if (fault === undefined && (posting?.action !== "delete" || options.purpose === "changes")) return posting;
    errors.add(row.line, fault ?? "asks for a delete, but a file source holds rows as they are. Post it as changes");
    return undefined;
  };

  return {
    details: () => ({
      format: { ...format, headerRows: layout.headerRows, matchBy: match.matchBy, ...locale.found },
      ignoredColumns: match.ignored,
    }),
    postings: () => withinRowBytes(encodeRows(rows(), postingOf, survey, errors), payload.size),
  };
}

async function* encodeRows(
  rows: AsyncIterable<FileRow[]>,
  postingOf: (row: FileRow) => Posting | undefined,
  survey: (convention: Convention) => Promise<void>,
  errors: RowErrors,
): AsyncIterable<Posting[]> {
  errors.throwIfAny();
  let batch: Posting[] = [];
  let characters = 0;
  for await (const some of rows) {
    for (let at = 0; at < some.length; at++) {
      const errorsBefore = errors.listed.length;
      try {
        const posting = postingOf(some[at]!);
        if (posting) batch.push(posting);
        characters += posting?.line.length ?? 0;
      } catch (error) {
        if (!(error instanceof Unsettled)) throw error;
        await survey(error.convention);
        errors.listed.length = errorsBefore;
        at--;
      }
      if (batch.length < postingsPerBatch && characters < charactersPerBatch) continue;
      yield batch;
      batch = [];
      characters = 0;
    }
  }
  if (batch.length > 0) yield batch;
  errors.throwIfAny();
}

const doubtfulQuote =
  "opens a quote that closes in a later line, but each of these lines is a whole row if the quotes are text. " +
  'Set "quote" to the empty text if they are, or to the quote if a value has a line break';

/** Says why a row's cells cannot be laid on the columns, if they cannot. */
function misfit(
  { cells, fault, isLast, ending }: FileRow,
  { targets, leastCells }: ColumnMatch,
  { purpose, format, shortRows }: FileOptions & { purpose: Purpose },
): string | undefined {
  if (fault) return fault;
  if (cells.length < leastCells && (shortRows !== "fill" || (isLast && !ending))) {
    const short = `is short: it has ${cells.length} of ${leastCells} columns`;
    const fill = 'leaves out the empty cells at the end of a row, set "shortRows" to fill';
    if (!isLast) return `${short}. If the file ${fill}; if this is a title, set "headerRows"`;
    return `${short}. Is the file cut off? If this is a footer, set "footerRows"${ending ? `; if the file ${fill}` : ""}`;
  }
  // In text, a surplus cell is most often the second half of a value, and all cells between have moved.
  if (cells.length > targets.length && format !== "xlsx") {
    return `has ${cells.length} columns instead of ${targets.length}. A value that holds the separator needs quotes around it`;
  }
  const stray = purpose === "changes" ? strayColumn(cells, targets) : -1;
  return stray < 0 ? undefined : `has a value in column ${stray + 1}, which belongs to no field`;
}

function strayColumn(cells: Cell[], targets: Target[]): number {
  for (let at = 0; at < cells.length; at++) if (targets[at] === undefined && cells[at] !== "") return at;
  return -1;
}

/**
 * Gives the cells of a row as its fields should read them, or nothing after listing those that are damaged.
 * `isLiteral` says that a cell is meant as it is written.
 */
function rowValues(
  targets: Target[],
  errors: RowErrors,
  isLiteral: (row: FileRow, column: number) => boolean,
): (row: FileRow) => (Cell | null)[] | undefined {
  const mapped = targets.flatMap((column, at) =>
    typeof column === "object"
      ? [{ column, at, hasNull: storesNull(column), keepsBlanks: typeOf(column).file.keepsBlanks }]
      : [],
  );
  // Without a plus in the row, no number was shortened.
  const watched = mapped.filter(
    ({ column, hasNull, keepsBlanks }) => hasNull || keepsBlanks || looksDamaged(column, "1.0"),
  );
  return (row) => {
    const { cells, cellFaults, line } = row;
    const errorsBefore = errors.listed.length;
    let values: (Cell | null)[] = cells;
    const set = (at: number, value: Cell | null): void => {
      if (values === cells) values = [...cells];
      values[at] = value;
    };
    for (const { column, at, hasNull, keepsBlanks } of row.text?.includes("+") === false ? watched : mapped) {
      const cell = cells[at];
      const fault = cellFaults?.get(at);
      if (fault) errors.add(line, fault, column.name, cell);
      else if (keepsBlanks && row.padded?.has(at)) set(at, row.padded.get(at)!);
      else if (cell === "" && hasNull && !row.isQuoted?.(at)) set(at, null);
      else if (typeof cell !== "string" || !looksDamaged(column, cell) || isLiteral(row, at)) continue;
      else if (hasLostDigits(column, cell)) errors.add(line, lostDigits, column.name, cell);
      else set(at, withoutFraction(column, cell));
    }
    return errors.listed.length > errorsBefore ? undefined : values;
  };
}
