import { hash } from "node:crypto";
import { type Kysely, type RawBuilder, sql } from "kysely";
import { OdpError } from "../../core/model/errors.ts";
import { conflict } from "../transfer.ts";

/** A column as the catalogue has it. Its types are therefore safe in a statement. */
export interface FoundColumn {
  name: string;
  /** The type with its length or scale. A domain is given as its base type. */
  type: string;
  /** The type without length or scale. A cast to `type` would cut a long value, whereas an assignment rejects it. */
  bareType: string;
  /** Computed by the table itself. */
  generated: boolean;
  identity: boolean;
  /** How many decimals money has under the target's locale. */
  moneyDecimals: number;
}

export interface TableName {
  schema: string;
  name: string;
}

export interface TableFacts {
  columns: FoundColumn[];
  hasRules: boolean;
  /** Row-level security applies to the loader. */
  isSecured: boolean;
}

const longestName = 63;

export function isSameTable(one: TableName, other: TableName): boolean {
  return one.name === other.name && one.schema === other.schema;
}

/** Postgres would silently truncate a longer name, so that two names might become one. */
export function requireShortName(name: string, remedy: string): string {
  if (name !== "" && Buffer.byteLength(name) <= longestName) return name;
  throw new OdpError(
    "invalid-request",
    `A name in Postgres has 1 to ${longestName} bytes, unlike "${name}". ${remedy}`,
  );
}

/** The table that takes the rows. It may be one that the user made, with constraints and columns of its own. */
export class TargetTable {
  readonly db: Kysely<unknown>;
  readonly id: RawBuilder<unknown>;
  /** Null while there is no such table. */
  readonly oid: RawBuilder<unknown>;
  readonly schema: string;
  readonly name: string;

  constructor(db: Kysely<unknown>, schema: string, name: string) {
    this.db = db;
    this.id = sql.id(schema, name);
    this.oid = sql`to_regclass(format('%I.%I', ${schema}::text, ${name}::text))`;
    this.schema = schema;
    this.name = name;
  }

  /** The table that its init is staged in. */
  get stage(): TargetTable {
    return new TargetTable(this.db, this.schema, `odp_stage_${hash("sha256", this.name).slice(0, 16)}`);
  }

  exists(): Promise<boolean> {
    return this.holds(sql`${this.oid} is not null`);
  }

  async hasRows(): Promise<boolean> {
    return (await this.exists()) && this.holds(sql`exists (select from ${this.id})`);
  }

  async holds(condition: RawBuilder<unknown>): Promise<boolean> {
    return (await sql`select where ${condition}`.execute(this.db)).rows.length > 0;
  }

  async alter(actions: RawBuilder<unknown>[]): Promise<void> {
    if (actions.length > 0) await sql`alter table ${this.id} ${sql.join(actions)}`.execute(this.db);
  }

  async drop(): Promise<void> {
    await sql`drop table if exists ${this.id}`.execute(this.db);
  }

  /** The table's columns, or none if it does not exist. */
  async columns(): Promise<FoundColumn[]> {
    return (await this.describe()).columns;
  }

  async describe(): Promise<TableFacts> {
    const { rows } = await sql<FoundColumn & Omit<TableFacts, "columns">>`
      select attname as name, format_type(base.id, base.modifier) as type, format_type(base.id, -1) as "bareType",
        attgenerated <> '' as generated, attidentity = 'a' as identity, scale(0::money::numeric) as "moneyDecimals",
        (select relhasrules from pg_class where oid = ${this.oid}) as "hasRules", row_security_active(attrelid) as "isSecured"
      from pg_attribute, lateral (
        with recursive chain (id, modifier, depth) as (
          select atttypid, atttypmod, 0
          union all
          select typbasetype, typtypmod, depth + 1 from chain join pg_type on pg_type.oid = id and typtype = 'd')
        select * from chain order by depth desc limit 1) as base
      where attrelid = ${this.oid} and attnum > 0 and not attisdropped`.execute(this.db);
    return { columns: rows, hasRules: rows[0]?.hasRules ?? false, isSecured: rows[0]?.isSecured ?? false };
  }

  /** The columns that its unique indexes and exclusion constraints look at. */
  async uniqueColumns(): Promise<string[]> {
    const { rows } = await sql<{ name: string }>`
      select distinct attname as name from pg_index join pg_attribute on attrelid = indrelid
      where (indrelid = ${this.oid} or indrelid in (select relid from pg_partition_tree(${this.oid}))) and (indisunique or indisexclusion)
        and (attnum = any(indkey) or attnum > 0 and attnum in (
          select refobjsubid from pg_depend where classid = 'pg_class'::regclass and objid = indexrelid and refobjid = indrelid))`.execute(
      this.db,
    );
    return rows.map(({ name }) => name);
  }

  /** For messages: the indexes, constraints and other objects that use a column. */
  async usersOf(column: string): Promise<string[]> {
    const { rows } = await sql<{ title: string }>`
      select distinct pg_describe_object(classid, objid, objsubid) as title
      from pg_depend join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
      where refclassid = 'pg_class'::regclass and attrelid = ${this.oid} and attname = ${column} order by 1`.execute(
      this.db,
    );
    return rows.map(({ title }) => title);
  }

  /** A policy that hides a row from the loader would have its updates and deletes pass it by, without an error. */
  async requireAllRows(): Promise<void> {
    const { rows } = await sql<{ role: string; name: string }>`
      with policies as (
        select polcmd, polpermissive, pg_get_expr(polqual, polrelid) as condition from pg_policy
        where polrelid = ${this.oid} and exists (select from unnest(polroles) as role where role = 0 or pg_has_role(role, 'usage')))
      select quote_ident(current_user) as role, ${this.oid}::text as name where row_security_active(${this.oid}) and (
        exists (select from policies where not polpermissive and condition <> 'true') or exists (
          select from unnest('{r, w, d}'::"char"[]) as command
          where not exists (select from policies where polpermissive and polcmd in ('*', command) and condition = 'true')))`.execute(
      this.db,
    );
    if (!rows[0]) return;
    const { role, name } = rows[0];
    throw conflict(
      `Row-level security may hide rows of ${name} from the loader. Run "CREATE POLICY odp_load ON ${name} TO ${role} USING (true);", ` +
        "and have no restrictive policy apply to that role. Or give it BYPASSRLS.",
    );
  }
}
