import type { DataSource } from "../../../core/model/datasource.ts";
import { hasRowIds } from "../../../core/model/source-settings.ts";
import { escapeValue, joinValues, storedNull } from "../../../core/types/line.ts";
import { included } from "../../table/source-column.ts";
import type { TableColumn, TableDescription } from "../catalog/describe-table.ts";
import { type ColumnIdentity, namesOf, printsAlike, type TableShape } from "../catalog/table-shape.ts";
import type { LoggedChange, LoggedRelation } from "../stream/pgoutput.ts";
import { filledFrom, type Tuple, TupleEncoder, unchanged } from "../stream/tuple.ts";

/** A change with its values in the order of the table's columns. */
export interface TableChange {
  kind: LoggedChange["kind"];
  xid: number;
  old: Tuple | undefined;
  row: Tuple | undefined;
  /** It is an update that left out large values, which only the row before it can supply. */
  lacksValues: boolean;
}

interface Layout {
  /** For each column of the table as it is now, its place in the relation's tuples, or else its value. */
  places: (number | string)[];
  /** The tuples need no arranging. */
  isSame: boolean;
  /** The relation has the columns that are described, under their names. */
  isCurrent: boolean;
  /** Updates and deletes tell which row they concern. */
  isIdentified: boolean;
}

/** Matches the changes in the log, which have the columns of their time, with the table as it is now. */
export class ChangeReader {
  readonly description: TableDescription;
  readonly encoder: TupleEncoder;
  /** Its rows need no values but those in the log. */
  readonly isSelfContained: boolean;
  readonly #shape: TableShape;
  readonly #sent: TableColumn[];
  /** Excluded columns are blanked at once, unless a generated one is computed from them. */
  readonly #blanked: TableColumn[];
  /** The columns by which rows are told apart. */
  readonly #identifying: TableColumn[];
  readonly #layouts = new WeakMap<LoggedRelation, Layout | null>();

  constructor(source: DataSource, description: TableDescription, shape: TableShape) {
    const { columns, relation } = description;
    this.description = description;
    this.encoder = new TupleEncoder(source, relation);
    this.#shape = shape;
    this.#sent = columns.filter(({ isSent }) => isSent);
    const inputs = columns.flatMap(({ generation }) => generation?.inputs ?? []);
    this.#blanked = columns.filter(({ isExcluded, number }) => isExcluded && !inputs.includes(number));
    this.#identifying = hasRowIds(source.definition)
      ? included(this.#sent)
      : this.#sent.filter((column) => this.encoder.keyPlaces.includes(columns.indexOf(column)));
    this.isSelfContained = columns.every(({ generation }) => !generation) && !hasRowIds(source.definition);
  }

  /** Another DataSource on the same table may have more of its changes published. */
  wants({ kind }: LoggedChange): boolean {
    const { coverage } = this.description;
    return coverage === "all" || (coverage === "inserts" && (kind === "insert" || kind === "truncate"));
  }

  /** Gives nothing if only a read of the table can tell the change's effect. */
  read({ kind, relation, old, row, isTooLarge }: LoggedChange, xid: number): TableChange | undefined {
    if (kind === "truncate") {
      return relation.oid === this.description.table.oid ? { kind, xid, old, row, lacksValues: false } : undefined;
    }
    const layout = this.#layoutOf(relation);
    if (!layout || isTooLarge || (kind !== "insert" && !layout.isIdentified)) return undefined;
    // Other columns can only be explained if they are older than the description.
    if (!layout.isCurrent && !this.description.shows(xid)) return undefined;
    const filled = old === undefined || row === undefined ? row : filledFrom(old, row);
    const lacksValues = kind === "update" && filled!.includes(unchanged);
    return { kind, xid, old: arranged(old, layout), row: arranged(filled, layout), lacksValues };
  }

  #layoutOf(relation: LoggedRelation): Layout | null {
    let layout = this.#layouts.get(relation);
    if (layout === undefined) {
      layout = this.#match(relation);
      this.#layouts.set(relation, layout);
    }
    return layout;
  }

  #match({ oid, columns: logged }: LoggedRelation): Layout | null {
    const isPartition = oid !== this.description.table.oid;
    const then = this.#columnsThen(logged, isPartition);
    if (!then) return null;
    const placeOf = ({ number }: TableColumn): number => {
      const place = then.findIndex((column) => column.number === number);
      return isPartition ? logged.findIndex(({ name }) => name === then[place]?.name) : place;
    };
    const isRetyped = (column: TableColumn): boolean =>
      !printsAlike(logged[placeOf(column)]?.type ?? column.type, column.type);
    if (this.#sent.some(isRetyped) || this.#identifying.some((column) => placeOf(column) < 0)) return null;
    const places = this.description.columns.map((column) => {
      if (this.#blanked.includes(column)) return storedNull;
      const [place, value] = [placeOf(column), this.#shape.defaults?.[column.number]];
      if (place >= 0) return place;
      return value === undefined ? unchanged : escapeValue(value);
    });
    return {
      places,
      isSame: places.length === logged.length && places.every((place, at) => place === at),
      isCurrent: then === this.#sent,
      isIdentified: this.#identifying.every((column) => logged[placeOf(column)]!.isIdentity),
    };
  }

  /** Which columns a relation message means. While none was dropped, their places tell, whatever they were called. */
  #columnsThen(logged: LoggedRelation["columns"], isPartition: boolean): ColumnIdentity[] | undefined {
    const fits = (columns: ColumnIdentity[]): boolean => namesOf(columns, isPartition) === namesOf(logged, isPartition);
    const isSent = ({ number }: ColumnIdentity): boolean =>
      !this.description.columns.some((column) => column.number === number && !column.isSent);
    const older = this.#shape.older.map((columns) => columns.filter(isSent));
    const known = [this.#sent, ...older].find(fits);
    if (known || logged.length > this.#sent.length) return known;
    const first = this.#sent.slice(0, logged.length);
    const hasDropped = older.some((columns) => columns.some(({ number }, at) => number !== this.#sent[at]?.number));
    // A column may also be missing because the publication did not send it.
    const lacksOnlyNew = logged.length >= Math.min(this.#sent.length, ...older.map(({ length }) => length));
    return lacksOnlyNew && !hasDropped && (!isPartition || fits(first)) ? first : undefined;
  }
}

function arranged(tuple: Tuple | undefined, { places, isSame }: Layout): Tuple | undefined {
  if (tuple === undefined || isSame) return tuple;
  const values = tuple.split("\t");
  return joinValues(places.map((place) => (typeof place === "number" ? values[place] : place)));
}
