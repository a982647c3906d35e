import { randomBytes } from "node:crypto";
import { afterEach, beforeEach, expect } from "vitest";
import { odpFor } from "../cli/odp.ts";
import { useSources } from "../sources/source-database.ts";
import { createTestDatabase, queryOnce, type TestDatabase } from "../support/database.ts";
import { contentOf } from "./warehouse.ts";

export const eventually = <Value>(read: () => Value | Promise<Value>) =>
  expect.poll(read, { timeout: 40_000, interval: 50 });

/** Roles belong to the whole server, which all test files share. */
export const freshRole = () => `role_${randomBytes(6).toString("hex")}`;

/** A provider with the source `erp`, and for each test an empty source and an empty target. */
export function useReplication() {
  const { api, sql: source, url: sourceUrl, ...others } = useSources();
  const odp = odpFor(api);
  let database: TestDatabase;
  beforeEach(async () => {
    database = await createTestDatabase({ plain: true });
  });
  afterEach(async () => {
    await api.call("DELETE", "/v1/replications/erp?force=true");
    await source("drop schema public cascade; drop schema if exists sales cascade; create schema public");
    await database.drop();
  });
  const target = (statement: string) => queryOnce(database.url, statement);
  const command = (flags: string[]) => [
    "replicate",
    "erp",
    ...(flags.includes("--to") ? [] : ["--to", database.url]),
    ...flags,
  ];
  const tryTo = (...flags: string[]) => odp.run(command(flags));

  return {
    ...others,
    api,
    odp,
    source,
    target,
    sourceUrl,
    targetUrl: () => database.url,
    both: (statement: string) => Promise.all([source(statement), target(statement)]),
    tryTo,
    follow: (...flags: string[]) => odp.start(command(["--follow", ...flags])),
    /** A run that must succeed. */
    async replicate(...flags: string[]) {
      const result = await tryTo(...flags);
      expect(result.code, result.stderr).toBe(0);
      return result;
    },
    /** Their columns, keys and rows. */
    async expectEqual(...tables: string[]) {
      for (const table of tables)
        expect(await contentOf(database.url, table), table).toEqual(await contentOf(sourceUrl(), table));
    },
    /** The rows of a query in the target, in short. */
    rows: async (query: string) => (await target(query)).map((row) => Object.values(row).join(" ")).sort(),
  };
}

/** What users have made in a database besides its tables, as text. */
export async function ownObjects(url: string) {
  const objects = await queryOnce(
    url,
    `with relations as (
       select pg_class.* from pg_class where relnamespace::regnamespace::text !~ '^(pg_|information_schema)' and relname !~ '^odp_')
     select concat_ws(' ', relkind, relname, relowner::regrole, coalesce(relacl, acldefault('r', relowner)), reloptions, relispopulated, obj_description(oid, 'pg_class')) as text
     from relations where relkind in ('v', 'm', 'i')
     union all select concat_ws(' ', conname, contype, convalidated, confupdtype, confdeltype, obj_description(oid, 'pg_constraint'))
     from pg_constraint where conrelid in (select oid from relations) and contype <> 'n'
     union all select concat_ws(' ', attacl, col_description(attrelid, attnum)) from pg_attribute
     where attrelid in (select oid from relations) and not attisdropped and (attacl is not null or col_description(attrelid, attnum) is not null)
     union all select concat_ws(' ', tgname, tgenabled) from pg_trigger where not tgisinternal
     union all select concat_ws(' ', polname, polcmd, polpermissive, polroles) from pg_policy
     union all select rulename from pg_rewrite where ev_class in (select oid from relations) and rulename <> '_RETURN'`,
  );
  return objects.map(({ text }) => text).sort();
}
