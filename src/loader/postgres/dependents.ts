// Postgres alters no column that a view, a rule, a trigger or a policy uses. So those are dropped and made again.
import { type Kysely, type RawBuilder, sql } from "kysely";
import { explainedAs } from "./target-errors.ts";
import type { TableName, TargetTable } from "./target-table.ts";

type Fragment = RawBuilder<unknown>;

/** One of the user's objects, as the statements that the catalog gives for it. */
export interface Remade {
  title: string;
  drop: string | null;
  create: (string | null)[];
  /** The table for whose sake it is made again. */
  table?: TableName | undefined;
}

/** What is about to be altered or dropped in a table. */
export interface Obstructed {
  table: TargetTable;
  columns: string[];
  /** The oid of its key's constraint, on which a view that groups by the key relies. */
  key: number | undefined;
}

export interface Lifted {
  /** Makes the objects again. */
  restore(): Promise<void>;
  /** Fills the materialized views among them, once the tables have their rows. */
  refresh(): Promise<void>;
}

/** Drops the objects, the last first, and gives the way to make them again. */
export async function remake(db: Kysely<unknown>, objects: Remade[]): Promise<() => Promise<void>> {
  const run = async (statements: (string | null)[], { title, table }: Remade, what: string): Promise<void> => {
    const explain = explainedAs(`The ${title} stands in the way, and cannot be ${what}`, table);
    for (const statement of statements) if (statement) await sql.raw(statement).execute(db).catch(explain);
  };
  for (const object of objects.toReversed()) await run([object.drop], object, "dropped to be made again");
  return async () => {
    for (const object of objects) await run(object.create, object, "made again");
  };
}

/** Drops all that depends on these columns, through any number of views. `edit` may change the statements that make it again. */
export async function liftDependents(
  db: Kysely<unknown>,
  tables: Obstructed[],
  edit: (statement: string) => string,
): Promise<Lifted> {
  // A view is its rule _RETURN. Whatever depends on a view goes with it, its own indexes included.
  const viewOf = sql`(select ev_class from pg_rewrite where classid = 'pg_rewrite'::regclass and oid = objid and rulename = '_RETURN')`;
  const isLiftable = sql`classid = any('{pg_rewrite, pg_trigger, pg_policy}'::regclass[])`;
  const seeds = tables.map(
    ({ table, columns, key }, place) => sql`
      select classid, objid, ${viewOf}, 0, ${sql.lit(place)} from pg_depend where ${isLiftable} and (
        refclassid = 'pg_class'::regclass and (refobjid, refobjsubid) in (
          select attrelid, attnum from pg_attribute where attname = any(${columns})
            and attrelid = any(${table.oid} || array(select relid from pg_partition_tree(${table.oid}))))
        or refclassid = 'pg_constraint'::regclass and refobjid = ${key ?? 0})`,
  );
  const { rows } = await sql<Remade & { refresh: string | null; place: number }>`
    with recursive found (catalog, id, view, depth, place) as (
      (${sql.join(seeds, sql` union `)})
      union
      select classid, objid, ${viewOf}, depth + 1, place from found join pg_depend on refclassid = 'pg_class'::regclass and refobjid = view
      where (${isLiftable} or objid in (select indexrelid from pg_index where indrelid = view))
        and (classid, objid) <> (catalog, id) and depth < ${deepestView}),
    objects as (select catalog, id, view, max(depth) as depth, min(place) as place from found group by 1, 2, 3)
    select pg_describe_object(case when view is null then catalog else 'pg_class'::regclass end, coalesce(view, id), 0) as title, place, made.*
    from objects, lateral (${sql.join([view, index, rule, trigger, policy], sql` union all `)}) as made (drop, "create", refresh)
    order by depth, id`.execute(db);
  const edited = rows.map((object) => ({
    ...object,
    table: tables[object.place]!.table,
    create: object.create.map((statement) => statement && edit(statement)),
  }));
  const filled = edited.map(({ title, table, refresh }) => ({ title, table, drop: null, create: [refresh] }));
  return { restore: await remake(db, edited), refresh: await remake(db, filled) };
}

/** Views can be made to depend on each other in a circle. */
const deepestView = 100;

/** An expression for the statement that restores an object's comment. It is null if there is none. */
export function commentOn(catalog: Fragment, id: Fragment): Fragment {
  return sql`(
    select format('comment on %s %s is %L', regexp_replace(type, '^table (?=constraint)', ''), identity, description)
    from pg_description, pg_identify_object(classoid, objoid, 0) where classoid = ${catalog} and objoid = ${id} and objsubid = 0)`;
}

const roleName = (id: string): Fragment =>
  sql`case ${sql.ref(id)} when 0 then 'public' else ${sql.ref(id)}::regrole::text end`;

const grants = (acl: Fragment, columns: Fragment): Fragment => sql`array(
  select format('grant %s %s on %s to %s %s', privilege_type, ${columns}, name, ${roleName("grantee")}, case when is_grantable then 'with grant option' end)
  from aclexplode(${acl}))`;

/** A new view gets its maker's default privileges, which the old one may not have had. */
const view = sql`
  select format('drop %s %s', kind, name),
    array[
      format('create %s %s %s %s as %s %s', kind, name, 'with (' || array_to_string(reloptions, ', ') || ')',
        (select format('tablespace %I', spcname) from pg_tablespace where oid = reltablespace),
        rtrim(pg_get_viewdef(view), ';'), case when relkind = 'm' then 'with no data' end),
      format('alter %s %s owner to %s', kind, name, relowner::regrole), ${commentOn(sql`'pg_class'::regclass`, sql`view`)}]
    || case when relacl is not null or defaults is not null then
         format('revoke all on %s from %s', name, concat_ws(', ', relowner::regrole, defaults))
         || ${grants(sql`coalesce(relacl, acldefault('r', relowner))`, sql`''`)} end
    || array(
      select unnest(${grants(sql`attacl`, sql`format('(%I)', attname)`)}
        || (format('comment on column %s.%I is ', name, attname) || quote_literal(col_description(view, attnum)))
        || (select format('alter view %s alter %I set default %s', name, attname, pg_get_expr(adbin, adrelid))
            from pg_attrdef where (adrelid, adnum) = (view, attnum)))
      from pg_attribute where attrelid = view and attnum > 0),
    case when relkind = 'm' and relispopulated then format('refresh materialized view %s', name) end
  from pg_class, lateral (
    select format('%s.%I', relnamespace::regnamespace, relname) as name, case relkind when 'm' then 'materialized view' else 'view' end as kind,
      (select string_agg(distinct ${roleName("grantee")}, ', ') from pg_default_acl, aclexplode(defaclacl)
       where defaclrole = quote_ident(current_user)::regrole and defaclobjtype = 'r') as defaults) as facts
  where oid = view`;

const ownComment = commentOn(sql`catalog`, sql`id`);

const index = sql`select null, array[pg_get_indexdef(id), ${ownComment}], null where catalog = 'pg_class'::regclass`;

const firing = (state: string, kind: string, table: string, name: string): Fragment => sql`
  case when ${sql.ref(state)} <> 'O' then format('alter table %s %s %s %I', ${sql.ref(table)}::regclass,
    case ${sql.ref(state)} when 'D' then 'disable' when 'R' then 'enable replica' else 'enable always' end, ${sql.lit(kind)}, ${sql.ref(name)}) end`;

const rule = sql`
  select format('drop rule %I on %s', rulename, ev_class::regclass),
    array[pg_get_ruledef(id), ${firing("ev_enabled", "rule", "ev_class", "rulename")}, ${ownComment}], null
  from pg_rewrite where tableoid = catalog and oid = id and view is null`;

/** A partition's copy of a trigger comes and goes with that of its table. */
const trigger = sql`
  select format('drop trigger %I on %s', tgname, tgrelid::regclass),
    array[pg_get_triggerdef(id), ${firing("tgenabled", "trigger", "tgrelid", "tgname")}, ${ownComment}], null
  from pg_trigger where tableoid = catalog and oid = id and tgparentid = 0`;

const policy = sql`
  select format('drop policy %I on %s', polname, polrelid::regclass),
    array[format('create policy %I on %s as %s for %s to %s %s %s', polname, polrelid::regclass,
        case when polpermissive then 'permissive' else 'restrictive' end,
        case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end,
        (select string_agg(${roleName("role")}, ', ') from unnest(polroles) as role),
        'using (' || pg_get_expr(polqual, polrelid) || ')', 'with check (' || pg_get_expr(polwithcheck, polrelid) || ')'),
      ${ownComment}], null
  from pg_policy where tableoid = catalog and oid = id`;
