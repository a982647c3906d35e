import { type Kysely, type RawBuilder, sql } from "kysely";
import { commentOn, type Remade, remake } from "./dependents.ts";
import { isSameTable, type TableName } from "./target-table.ts";

/** A partition counts as its table. */
export interface ForeignKey {
  oid: number;
  name: string;
  child: TableName;
  parent: TableName;
  childColumns: string[];
  parentColumns: string[];
  /** It cascades, sets a value or restricts. NO ACTION only checks how a statement has left the tables. */
  acts: boolean;
}

/** The foreign keys that lead to or from these tables. */
export async function foreignKeysOf(db: Kysely<unknown>, tables: TableName[]): Promise<ForeignKey[]> {
  const [schemas, names] = [tables.map(({ schema }) => schema), tables.map(({ name }) => name)];
  const nameOf = (table: RawBuilder<unknown>): RawBuilder<unknown> => sql`(
    select json_build_object('schema', nspname, 'name', relname)
    from pg_class join pg_namespace on pg_namespace.oid = relnamespace where pg_class.oid = ${table})`;
  const columnsOf = (table: string, numbers: string): RawBuilder<unknown> => sql`array(
    select attname::text from pg_attribute where attrelid = ${sql.ref(table)} and attnum = any(${sql.ref(numbers)})
    order by array_position(${sql.ref(numbers)}, attnum))`;
  const { rows } = await sql<ForeignKey>`
    with given as (
      select to_regclass(format('%I.%I', schema, name))::oid from unnest(${schemas}::text[], ${names}::text[]) as given (schema, name))
    select oid, conname as name, ${nameOf(sql`child`)} as child, ${nameOf(sql`parent`)} as parent,
      ${columnsOf("conrelid", "conkey")} as "childColumns", ${columnsOf("confrelid", "confkey")} as "parentColumns",
      confupdtype <> 'a' or confdeltype <> 'a' as acts
    from pg_constraint, lateral (
      select coalesce(pg_partition_root(conrelid), conrelid)::oid as child, coalesce(pg_partition_root(confrelid), confrelid)::oid as parent) as roots
    where contype = 'f' and conparentid = 0 and (child in (table given) or parent in (table given))`.execute(db);
  return rows;
}

/** Drops foreign keys, and gives the way to add them again, which checks all rows. Both belong in one transaction. */
export async function suspendForeignKeys(db: Kysely<unknown>, keys: ForeignKey[]): Promise<() => Promise<void>> {
  if (keys.length === 0) return async () => {};
  const { rows } = await sql<Remade>`
    select pg_describe_object(tableoid, oid, 0) as title, format('alter table %s drop constraint %I', conrelid::regclass, conname) as drop,
      array[format('alter table %s add constraint %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)),
            ${commentOn(sql`pg_constraint.tableoid`, sql`pg_constraint.oid`)}] as create
    from pg_constraint where oid = any(${keys.map(({ oid }) => oid)}) order by oid`.execute(db);
  return remake(db, rows);
}

/** Sorts tables so that each comes after those that it refers to, as far as circular references allow. */
export function parentsFirst<Item extends { table: TableName }>(items: Item[], keys: ForeignKey[]): Item[] {
  const [unseen, ordered] = [new Set(items), [] as Item[]];
  const visit = (item: Item | undefined): void => {
    if (!item || !unseen.delete(item)) return;
    for (const { child, parent } of keys)
      if (isSameTable(child, item.table)) visit(items.find(({ table }) => isSameTable(table, parent)));
    ordered.push(item);
  };
  items.forEach(visit);
  return ordered;
}
