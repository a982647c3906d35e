import { sql } from "kysely";
import { type FieldInput, holdsSameValues } from "../../core/model/definition.ts";
import { changeModeColumn, entityCounterColumn, type Field, type TypedField } from "../../core/types/field.ts";
import { isNumeric, postgresType, proposeType, typeOf } from "../../core/types/registry.ts";
import type { SourceSession } from "../connections/source-session.ts";
import type { Relation } from "./relation.ts";
import { keyedByRowIds } from "./row-ids.ts";
import { columnsFor, portableTypes } from "./source-column.ts";

/** The fields of a definition as it is put: those it declares, or else the proposed ones. */
export async function fieldsFor(
  session: SourceSession,
  relation: Relation,
  declared: FieldInput[] | undefined,
  existing: Field[] = [],
): Promise<FieldInput[]> {
  if (!declared) return proposeFields(session, relation, existing);
  const proposals = await proposeEach(session, relation);
  return declared.map((field) => {
    // A field keeps the column that it was bound to, even if the columns have since changed places.
    const earlier = existing.find(({ name }) => name === field.name.toUpperCase())?.column;
    const [named] = columnsFor(relation.columns, field);
    const keeps = field.column === undefined && (!named || named.isNumbered) && earlier !== undefined;
    const [column, other] = columnsFor(relation.columns, keeps ? { ...field, column: earlier } : field);
    if (!column || other) return keeps ? { ...field, column: earlier } : field;
    return declaredField(field, proposals[relation.columns.indexOf(column)]!, keeps || column.isNumbered);
  });
}

/**
 * One field for each column, which holds all its values. Fields that exist keep their place, name and settings,
 * and their type unless the column has outgrown it. Those whose column is gone are left out.
 */
export async function proposeFields(
  session: SourceSession,
  relation: Relation,
  existing: Field[] = [],
): Promise<FieldInput[]> {
  const proposals = await proposeEach(session, relation);
  const unread = new Set(proposals.filter((_, place) => !relation.columns[place]!.isExcluded));
  const kept = existing.flatMap((field) => {
    const [column] = columnsFor(relation.columns, field);
    const proposal = column && proposals[relation.columns.indexOf(column)]!;
    if (!proposal) return [];
    unread.delete(proposal);
    return [{ field, proposal, isNumbered: column.isNumbered }];
  });
  // A key that the user chose stays, and so does one that the table no longer states.
  const isChosen =
    existing.some(({ key, column }) => key && column === undefined) && kept.some(({ field }) => field.key);
  const takesPrimaryKey = !isChosen && proposals.some(({ key }) => key);
  const fields = kept.map(({ field, proposal, isNumbered }) =>
    followedField({ ...field, key: takesPrimaryKey ? proposal.key! : field.key }, proposal, isNumbered),
  );
  const taken = new Set([
    changeModeColumn,
    entityCounterColumn,
    ...(kept.length > 0 ? existing : []).map(({ name }) => name),
  ]);
  for (const proposal of unread) {
    let name = proposal.name;
    for (let count = 2; taken.has(name); count++) name = `${proposal.name}_${count}`;
    taken.add(name);
    const field = { ...proposal, name, key: takesPrimaryKey && proposal.key };
    fields.push(kept.length > 0 ? newField(field) : field);
  }
  return keyedByRowIds(fields, relation.columns);
}

/** The primary key becomes the key, and comments become labels. */
async function proposeEach(session: SourceSession, { table, columns }: Relation): Promise<FieldInput[]> {
  const { rows } = await session.query(sql<{ name: string; key: boolean; required: boolean; label: string | null }>`
    select attname as name, col_description(attrelid, attnum) as label,
           attnotnull or (typnotnull and ${table?.relkind ?? ""} in ('r', 'p')) as required,
           exists (select from pg_constraint where conrelid = attrelid and contype = 'p' and attnum = any(conkey)) as key
    from pg_attribute join pg_type on pg_type.oid = atttypid where attrelid = ${table?.oid ?? null} and attnum > 0`);
  const types = await portableTypes(session, columns);
  return columns.map((column, place) => {
    const { key = false, required = false, label } = rows.find(({ name }) => name === column.name) ?? {};
    const oneLine = label
      ?.replace(/\p{Cc}+/gu, " ")
      .slice(0, 255)
      .toWellFormed();
    return {
      name: column.fieldName.slice(0, 120),
      ...proposeType(column, types[place]!),
      nullable: !required,
      key,
      ...(oneLine && { label: oneLine }),
      column: column.name,
    };
  });
}

/** In this file, `proposal` is the field that would be proposed for the column now. */

const typeAlone = ({ type, length, decimals, columnType }: TypedField): TypedField => ({
  type,
  length,
  decimals,
  columnType,
});

/** A declared field takes the column's type to a target only while it is the field that was proposed for that type. */
function declaredField(field: FieldInput, proposal: FieldInput, namesColumn: boolean): FieldInput {
  const isAsProposed =
    field.type === proposal.type && field.length === proposal.length && field.decimals === proposal.decimals;
  return {
    ...field,
    ...(namesColumn && { column: proposal.column }),
    ...(field.columnType !== undefined && { columnType: isAsProposed ? proposal.columnType : undefined }),
  };
}

/** An existing field, changed only as far as its column demands. */
function followedField(field: Field, proposal: FieldInput, isNumbered: boolean): FieldInput {
  // A proposal states both. A field of release 0.1.0 has at most its column, and keeps turning NULL into the initial value.
  const wasProposed =
    field.column !== undefined && field.nullable !== undefined && typeOf(field).postgres.propose !== null;
  if (!wasProposed) return { ...field, ...widened(field, proposal), ...(isNumbered && { column: proposal.column }) };
  const [was, now] = [typeAlone(field), typeAlone(proposal)];
  // A column that was narrowed leaves its field as wide as the values in the queue need it.
  const isNarrowed = kindOf(was) === kindOf(now) && holdsSameValues(now, was) && !holdsSameValues(was, now);
  const stays = postgresType(was) === postgresType(now) || isNarrowed;
  return {
    ...field,
    ...(!stays && { ...now, edmType: now.type === was.type ? field.edmType : undefined }),
    nullable: !field.key && (field.nullable || proposal.nullable),
  };
}

/** Whether a field's column has got another kind of type, so that its stored values are worth nothing. */
export function isRetyped(was: Field, field: FieldInput): boolean {
  const isWidened = holdsSameValues(typeAlone(was), typeAlone(field));
  return !isWidened || (kindOf(was) !== kindOf(field) && !isNumeric(field));
}

/** Types of one kind differ only in how much they hold. TEXT also carries types that have nothing in common. */
function kindOf(field: TypedField): string {
  const type = postgresType(field);
  if (/^(?:text|character varying(?:\(\d+\))?)$/.test(type)) return "text";
  if (/^(?:smallint|integer|bigint)$/.test(type)) return "integer";
  return field.type === "TEXT" ? type : field.type;
}

/** A declared field keeps its kind of type, and grows with a column that states a larger size. */
function widened(field: Field, proposal: FieldInput): Partial<TypedField> {
  const [own, other] = [typeOf(field), typeOf(proposal)];
  if (!own.length) {
    const isWiderInteger = own.number?.exact && !other.length && other.holds(proposal, field);
    return isWiderInteger && proposal.type !== field.type && other.number?.exact
      ? { type: proposal.type, edmType: undefined }
      : {};
  }
  const { length = 0, decimals } = proposal;
  const isAlike = own.characters === other.characters && decimals === field.decimals;
  const grows = isAlike && length > (field.length ?? Infinity) && length <= own.length.most;
  return grows && own.holds({ ...field, length }, field) ? { length } : {};
}

/**
 * Stored changes that are older than a field are delivered with its initial value. That is empty text for the types
 * that travel as text, which a column such as inet would refuse. So such a field is nullable when it is added later.
 */
function newField(proposal: FieldInput): FieldInput {
  const lacksInitial =
    typeOf(proposal).codec(proposal).initial === "" &&
    !/^(?:text$|bytea|character|bpchar)[^[]*$/.test(postgresType(proposal));
  return lacksInitial && !proposal.key ? { ...proposal, nullable: true } : proposal;
}
