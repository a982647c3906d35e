import { randomUUID } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import pg from "pg";
import { sameJson } from "../../core/model/definition.ts";
import { excludedAmong, rowIdName } from "../../core/model/source-settings.ts";
import type { Field } from "../../core/types/field.ts";
import { isNullable } from "../../core/types/registry.ts";
import { sqlStateOf } from "../error-policy.ts";
import type { Binding, Reshaping } from "../target.ts";
import { conflict } from "../transfer.ts";
import { asNumber } from "./column-text.ts";
import {
  addKey,
  type ColumnTypes,
  columnDefinition,
  columnTypes,
  findKey,
  hasDefault,
  initialValue,
  type KeyConstraint,
} from "./create-table.ts";
import type { Obstructed } from "./dependents.ts";
import type { ForeignKey } from "./foreign-keys.ts";
import { convertsWithoutLoss, dropCurrentIndex, hasHistory, isRetiredOf, retiredName } from "./history.ts";
import { inSavepoint } from "./session.ts";
import { columnName, matchColumns, storedFields } from "./table-columns.ts";
import type { TableDestination } from "./table-destination.ts";
import { explainedAs } from "./target-errors.ts";
import { type FoundColumn, isSameTable, type TargetTable } from "./target-table.ts";

const datatypeMismatch = "42804";

/**
 * Alters a table in place for the fields that were added, changed, renamed or dropped: first `begin`, then `finish`.
 * In between, what depends on the columns of all tables is taken out of the way.
 */
export class TableReshape implements Obstructed {
  readonly table: TargetTable;
  /** The fields that the table then has: first the given ones, then earlier ones that a request leaves out. */
  readonly fields: Field[];
  /** By the name that it has until it is dropped, the name of a column that another takes over. */
  readonly standIns = new Map<string, string>();
  readonly #given: Reshaping<TableDestination>;
  readonly #earlier: Field[];
  readonly #replaces: boolean;
  readonly #binding: Pick<Binding, "update" | "rowIds">;
  #isRekeyed: boolean;
  /** The table keeps versions already, so its rows stay whatever becomes of its columns. */
  #hasHistory = false;
  /** Those of the dropped columns that earlier versions keep, with their new names. */
  readonly #retired = new Map<string, string>();
  #dropped: string[] = [];
  #changed: { column: FoundColumn | undefined; was: Field | undefined; field: Field }[] = [];
  #oldKey: KeyConstraint | undefined;
  #typeFor!: ColumnTypes;

  /** Gives nothing if the table has these fields. `replaces` says that none of its rows needs to stay. */
  static of(
    given: Reshaping<TableDestination>,
    binding: Pick<Binding, "update" | "rowIds">,
    replaces: boolean,
  ): TableReshape | undefined {
    const { fields = [], rowIds } = given.destination.binding ?? {};
    return sameJson(given.fields, fields) && rowIds === binding.rowIds
      ? undefined
      : new TableReshape(given, binding, replaces);
  }

  private constructor(
    given: Reshaping<TableDestination>,
    binding: Pick<Binding, "update" | "rowIds">,
    replaces: boolean,
  ) {
    const { destination, source, fields } = given;
    const earlier = destination.binding?.fields ?? [];
    const keyOf = (list: Field[]): string => String(list.flatMap(({ name, key }) => (key ? name : [])).sort());
    [this.table, this.#given, this.#earlier, this.#replaces] = [destination.table, given, earlier, replaces];
    this.fields = [...fields, ...earlier.filter((was) => !among(fields, was) && among(source.fields, was))];
    this.#binding = binding;
    this.#isRekeyed =
      earlier.length > 0 &&
      keyOf(storedFields(earlier, destination.binding?.rowIds)) !== keyOf(storedFields(fields, binding.rowIds));
    if (this.#isRekeyed && !replaces)
      throw conflict(
        `${source.name} has another key than ${destination.name} was made for. Add --replace to load it anew.`,
      );
  }

  get columns(): string[] {
    return [...this.#dropped, ...this.#retyped.map(({ name }) => name)];
  }

  get key(): number | undefined {
    return this.#oldKey?.oid;
  }

  /** Its rows fit neither its new key nor its new types, so they must all be deleted before `finish`. */
  get needsEmptying(): boolean {
    return this.#replaces && !this.#hasHistory && (this.#isRekeyed || this.#retyped.length > 0);
  }

  get isRekeyed(): boolean {
    return this.#isRekeyed;
  }

  /** The fields that go because their columns were excluded at the source. */
  get excluded(): string[] {
    return excludedAmong(this.#earlier, this.#given.source)
      .filter((was) => !among(this.fields, was))
      .map(({ name }) => name);
  }

  /** What must become of a foreign key before `finish`. As in any table, one whose own column is dropped goes with it. */
  fateOf({ child, parent, childColumns, parentColumns }: ForeignKey): "dropped" | "suspended" | undefined {
    const own = [
      ...(isSameTable(child, this.table) ? childColumns : []),
      ...(isSameTable(parent, this.table) ? parentColumns : []),
    ];
    if (isSameTable(child, this.table) && childColumns.some((name) => this.#dropped.includes(name))) return "dropped";
    return own.some((name) => this.needsEmptying || this.columns.includes(name)) ? "suspended" : undefined;
  }

  /** Renames the columns, which nothing obstructs, and finds out what else is to be done. */
  async begin(): Promise<void> {
    const { table } = this;
    const { destination, source, fields } = this.#given;
    const earlier = this.#earlier;
    const found = await table.columns();
    const before = matchColumns(earlier, found);
    this.#typeFor = await columnTypes(table.db, [...fields, ...earlier]);
    this.#hasHistory = this.#binding.update === "history" && (await hasHistory(table));
    const gone = earlier.filter((was) => !among(source.fields, was));
    if (this.#hasHistory && this.#replaces) gone.push(...(await this.#inconvertible(before)));
    this.#isRekeyed ||= this.#hasHistory && gone.some(({ key }) => key);
    const oldKey = storedFields(earlier, destination.binding?.rowIds).flatMap(
      ({ name, key }) => (key && before.get(name)?.name) || [],
    );
    if (this.#isRekeyed && this.#hasHistory) await dropCurrentIndex(table, oldKey);
    else if (this.#isRekeyed) this.#oldKey = await findKey(table, oldKey);
    const renames = fields.flatMap((field) => {
      const was = among(gone, field) ? undefined : among(earlier, field)?.column;
      return was !== undefined && before.get(field.name)?.name === was && was !== columnName(field)
        ? { from: was, to: columnName(field) }
        : [];
    });
    const [names, excluded] = [found.map(({ name }) => name), this.excluded];
    for (const was of gone.filter(({ name }) => before.has(name))) {
      const { name } = before.get(was.name)!;
      const isWanted = fields.some((field) => columnName(field) === name);
      const standIn = isWanted ? `odp dropped ${randomUUID()}` : name;
      if (isWanted) renames.push({ from: name, to: standIn });
      if (isWanted) this.standIns.set(standIn, name);
      this.#dropped.push(standIn);
      if (this.#hasHistory && !excluded.includes(was.name) && was.name !== rowIdName)
        this.#retired.set(standIn, retiredName(was.name, names));
    }
    if (this.#hasHistory)
      this.#dropped.push(...names.filter((name) => excluded.some((field) => isRetiredOf(field, name))));
    await renameColumns(table, renames);
    if (this.#oldKey)
      this.#oldKey.columns = oldKey.map((name) => renames.find(({ from }) => from === name)?.to ?? name);

    const columns = matchColumns(
      this.fields,
      (await table.columns()).filter(({ name }) => !this.#dropped.includes(name)),
    );
    this.#changed = storedFields(fields, this.#binding.rowIds).map((field) => ({
      column: columns.get(field.name),
      was: among(earlier, field),
      field,
    }));
  }

  /** `foreignKeys` are those that were suspended, and will be added again. */
  async finish(foreignKeys: ForeignKey[]): Promise<void> {
    const { table } = this;
    const oldKey = this.#oldKey;
    if (oldKey) await table.alter([sql`drop constraint ${sql.id(oldKey.name)}`]);
    for (const [name, retired] of this.#retired) {
      const id = sql.id(name);
      await table.alter([sql`alter ${id} drop identity if exists`, sql`alter ${id} drop not null`]);
      await table.alter([sql`alter ${id} drop default`]);
      await table.alter([sql`rename ${id} to ${sql.id(retired)}`]);
    }
    for (const name of this.#dropped.filter((name) => !this.#retired.has(name))) {
      const failure = `The column ${this.standIns.get(name) ?? name} of ${table.name} cannot be dropped`;
      await table.alter([sql`drop ${sql.id(name)}`]).catch(explainedAs(failure));
    }
    for (const { column, was, field } of this.#changed) {
      if (!column) await this.#addColumn(field);
      else if (was) await this.#alterColumn(column, was, field);
    }
    if (!this.#isRekeyed || this.#hasHistory) return;
    const { fields, transfer } = this.#given;
    const key = storedFields(fields, this.#binding.rowIds).filter(({ key }) => key);
    await addKey(table, key, transfer.keyOrder, oldKey?.name);
    if (oldKey?.comment && key.length > 0) await sql.raw(oldKey.comment).execute(table.db);
    // A foreign key needs a unique constraint on the columns that it refers to.
    const refersToOldKey = ({ parent, parentColumns }: ForeignKey): boolean =>
      isSameTable(parent, table) && sameJson(parentColumns.toSorted(), oldKey?.columns.toSorted() ?? []);
    if (foreignKeys.some(refersToOldKey))
      await table.alter([sql`add unique (${sql.join(oldKey!.columns.map((name) => sql.id(name)))})`]);
  }

  /** A type that the user chose stays. */
  get #retyped(): FoundColumn[] {
    return this.#changed.flatMap(({ column, was, field }) =>
      column && was && column.type === this.#typeFor(was) && column.type !== this.#typeFor(field) ? column : [],
    );
  }

  /** The fields whose new types could not hold the values of all versions. */
  async #inconvertible(before: Map<string, FoundColumn>): Promise<Field[]> {
    const found: Field[] = [];
    for (const was of this.#earlier) {
      const [field, column] = [among(this.#given.fields, was), before.get(was.name)];
      if (!field || column?.type !== this.#typeFor(was) || column.type === this.#typeFor(field)) continue;
      if (!(await convertsWithoutLoss(this.table, column, this.#typeFor(field)))) found.push(was);
    }
    return found;
  }

  /** Older rows get the initial value, as they do in the provider. Versions from before a new init get none. */
  async #addColumn(field: Field): Promise<void> {
    const { table } = this;
    if (field.key && !this.#isRekeyed)
      throw conflict(`${table.name} has no column for the key field ${field.name}. Add one.`);
    if (this.#hasHistory && this.#replaces)
      return table.alter([sql`add ${sql.id(columnName(field))} ${sql.raw(this.#typeFor(field))}`]);
    const withDefault = hasDefault(field) || (await table.hasRows());
    await table.alter([sql`add ${columnDefinition(field, this.#typeFor(field), withDefault)}`]);
    if (!hasDefault(field)) await table.alter([sql`alter ${sql.id(columnName(field))} drop default`]);
  }

  async #alterColumn(column: FoundColumn, was: Field, field: Field): Promise<void> {
    const [{ table }, id, type] = [this, sql.id(column.name), this.#typeFor(field)];
    if (this.#retyped.includes(column)) {
      await this.#retype(column, was, field).catch(async (error) => {
        const users = await table.usersOf(column.name);
        const used = users.length > 0 ? `, which is used by the ${users.join(" and the ")},` : "";
        explainedAs(`The column ${column.name} of ${table.name}${used} cannot become ${type}`)(error);
      });
    }
    if (isNullable(was) !== isNullable(field) && (isNullable(field) || !this.#hasHistory))
      await table.alter([sql`alter ${id} ${sql.raw(isNullable(field) ? "drop" : "set")} not null`]);
  }

  async #retype(column: FoundColumn, was: Field, field: Field): Promise<void> {
    const [{ table }, id, type] = [this, sql.id(column.name), this.#typeFor(field)];
    // Without USING, a longer varchar or numeric needs no rewrite of the table.
    const isSameKind = column.type.split("(")[0] === type.split("(")[0];
    const using =
      isSameKind || column.generated
        ? sql``
        : sql`using ${asNumber(sql`${asNumber(id, column.type)}::text`, type)}::${sql.raw(type)}`;
    const alter = (before: RawBuilder<unknown>[]): Promise<void> =>
      inSavepoint(table.db, async () => {
        for (const action of before) await table.alter([action]);
        await table.alter([sql`alter ${id} type ${sql.raw(type)} ${using}`]);
      });
    const counts = /^(small|big)int$|^integer$/.test(type);
    const before = counts ? [] : [sql`alter ${id} drop identity if exists`];
    // The loader gives every value itself, so a default that the new type cannot take is of no use any more.
    const withoutDefault = [...before, sql`alter ${id} drop default`];
    await alter(hasDefault(was) ? withoutDefault : before).catch((error) =>
      sqlStateOf(error) === datatypeMismatch && !column.generated ? alter(withoutDefault) : Promise.reject(error),
    );
    if (hasDefault(field)) await table.alter([sql`alter ${id} set default ${initialValue(field)}`]);
  }
}

/** A statement that names columns by their stand-ins, for the columns that have taken their places. */
export function withoutStandIns(statement: string, reshapes: TableReshape[]): string {
  const standIns = reshapes.flatMap(({ standIns }) => [...standIns]);
  return standIns.reduce(
    (text, [standIn, name]) => text.replaceAll(`"${standIn}"`, () => pg.escapeIdentifier(name)),
    statement,
  );
}

function among(fields: Field[], { name }: Field): Field | undefined {
  return fields.find((field) => field.name === name);
}

/** Renames through temporary names, since two columns may have swapped theirs. */
async function renameColumns(table: TargetTable, renames: { from: string; to: string }[]): Promise<void> {
  const rename = (from: string, to: string): Promise<void> =>
    table.alter([sql`rename ${sql.id(from)} to ${sql.id(to)}`]);
  for (const [index, { from }] of renames.entries()) await rename(from, `odp load ${index}`);
  for (const [index, { to }] of renames.entries()) await rename(`odp load ${index}`, to);
}
