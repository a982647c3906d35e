import { expect } from "vitest";
import { useSources } from "../sources/source-database.ts";
import type { Json } from "../support/provider.ts";

export const log = { source: { delta: { method: "log" } } };

/** A provider whose source `erp` is captured from its log. */
export function useLoggedSource(...options: Parameters<typeof useSources>) {
  const source = useSources(...options);
  const { api, sql } = source;

  /** Subscribes and takes the init. `rows` is the subscriber's copy, and `next` gives the changes since. */
  async function follow(name: string) {
    const subscription = await api.subscribe(name);
    const keys = (await api.get(`/v1/datasources/${name}`)).fields.filter((field: Json) => field.key);
    const copy = new Map<string, Json>();
    const next = async (options?: object) => {
      const delivered = await api.pull(subscription, options);
      for (const { ODQ_CHANGEMODE: mode, ODQ_ENTITYCNTR: _, ...row } of delivered) {
        const key = JSON.stringify(keys.map((field: Json) => row[field.name]));
        expect(copy.has(key), `${mode} of ${key}`).toBe(mode !== "C");
        if (mode === "D") copy.delete(key);
        else copy.set(key, row);
      }
      return delivered;
    };
    await next();
    const sorted = (rows: Json[]) => rows.map((row) => JSON.stringify(row)).sort();
    /** Takes the next delta, after which the copy must be what a direct read of the table gives. */
    const catchUp = async () => {
      const delivered = await next();
      const direct = (await api.get(`/v1/datasources/${name}/rows`)).rows;
      expect(sorted([...copy.values()])).toEqual(
        sorted(direct.map(({ ODQ_CHANGEMODE, ODQ_ENTITYCNTR, ...row }: Json) => row)),
      );
      return delivered;
    };
    return { subscription, next, catchUp, rows: () => [...copy.values()] };
  }

  const slots = () => sql("select * from pg_replication_slots where database = current_database()");
  const published = async () =>
    (await sql("select prrelid::regclass::text as name from pg_publication_rel order by 1")).map(({ name }) => name);
  const replicate = (settings = {}) => api.ok("PUT", "/v1/replications/shop", { connection: "erp", ...settings });
  return { ...source, follow, slots, published, replicate };
}

/** Such as "C1:paid". */
export const images = (rows: Json[], field: string) =>
  rows.map((row) => `${row.ODQ_CHANGEMODE}${row.ID}${row.ODQ_CHANGEMODE === "D" ? "" : `:${row[field]}`}`).join(" ");
