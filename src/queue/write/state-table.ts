import { type RawBuilder, sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import { textArray } from "../../db/text-array.ts";
import { BatchTooHeavy } from "../../model/posting.ts";
import type { Line } from "../../types/line.ts";

/** The stored lines of those keys that have one. */
export async function lookUpLines(
  db: Sql,
  datasourceId: number,
  keys: string[],
  mostBytes = Number.MAX_SAFE_INTEGER,
): Promise<Map<string, Line>> {
  // A subquery for each key is planned as an index lookup, whatever the statistics say about a table being loaded.
  // "offset 0" keeps it from running twice. A long line's length is known without fetching the line.
  // New keys often lie beyond all stored ones, as document numbers do, and then one lookup stands for all.
  const { rows } = await sql<{ bytes: number | null; lines: string | null }>`
    with keys as (select key collate "C" as wanted, place from unnest(${textArray(keys)}) with ordinality as given (key, place))
    select max(bytes) as bytes, string_agg(place || E'\n' || line, E'\n') filter (where bytes <= ${mostBytes}) as lines
    from (
      select place, line, sum(octet_length(line)) over () as bytes
      from (
        select place, (select line from odp.state where datasource_id = ${datasourceId} and key = wanted)
        from keys
        where (select min(wanted) from keys)
           <= (select key from odp.state where datasource_id = ${datasourceId} order by key desc limit 1)
        offset 0
      ) as found
      where line is not null
    ) as weighed`.execute(db);
  const { bytes, lines } = rows[0]!;
  if ((bytes ?? 0) > mostBytes) throw new BatchTooHeavy();
  const found = new Map<string, Line>();
  const parts = lines?.split("\n") ?? [];
  for (let at = 0; at < parts.length; at += 2) found.set(keys[Number(parts[at]) - 1]!, parts[at + 1]!);
  return found;
}

/** The statements that bring the state from `stored` to `lines`. They touch different keys, so they can run as one. */
export function stateWrites(
  datasourceId: number,
  lines: Map<string, Line | null>,
  stored: { has(key: string): boolean },
): RawBuilder<unknown>[] {
  const inserts = { keys: [] as string[], lines: [] as Line[] };
  const updates = { keys: [] as string[], lines: [] as Line[] };
  const deletes: string[] = [];
  for (const [key, line] of lines) {
    if (line === null) {
      deletes.push(key);
      continue;
    }
    const group = stored.has(key) ? updates : inserts;
    group.keys.push(key);
    group.lines.push(line);
  }
  const insert = (group: typeof inserts): RawBuilder<unknown> =>
    sql`insert into odp.state select ${datasourceId}::integer, unnest(${textArray(group.keys)}), unnest(${textArray(group.lines)})`;

  const writes: RawBuilder<unknown>[] = [];
  if (inserts.keys.length > 0) writes.push(insert(inserts));
  if (updates.keys.length > 0) {
    writes.push(sql`${insert(updates)} on conflict (datasource_id, key) do update set line = excluded.line`);
  }
  if (deletes.length > 0) {
    writes.push(sql`
      delete from odp.state where ctid = any(array(
        select (select ctid from odp.state where datasource_id = ${datasourceId} and key = gone collate "C")
        from unnest(${textArray(deletes)}) as gone))`);
  }
  return writes;
}
