import { sql } from "kysely";
import type { Sql } from "../../db/database.ts";
import { textArray } from "../../db/text-array.ts";
import type { Posting } from "../../model/posting.ts";
import type { Lease } from "../extraction-lease.ts";
import { digestOf } from "./keys-read.ts";

/**
 * Leaves out the rows that the extraction before has read too, for a source without a key and so without a state.
 * Equal rows are told apart by counting them. Only the first `width` fields count, so adding a field repeats nothing.
 */
export async function* unseenRows(
  trx: Sql,
  { datasource_id, lease }: Lease,
  batches: AsyncIterable<Posting[]>,
  width: number,
): AsyncGenerator<Posting[]> {
  for await (const postings of batches) {
    const digests = postings.map(({ line }) => digestOf(line.split("\t", width).join("\t")));
    const { rows } = await sql<{ digest: string; surplus: number }>`
      insert into odp.extracted_rows as known (datasource_id, digest, delivered, copies, lease)
      select ${datasource_id}, digest, 0, count(*), ${lease} from unnest(${textArray(digests)}) as digest group by digest
      on conflict (datasource_id, digest) do update set
        delivered = case when known.lease = excluded.lease then known.delivered else known.copies end,
        copies = excluded.copies + case when known.lease = excluded.lease then known.copies else 0 end,
        lease = excluded.lease
      returning digest, copies - delivered as surplus`.execute(trx);
    const surpluses = new Map(rows.map(({ digest, surplus }) => [digest, surplus]));
    yield postings.filter((_, place) => {
      const surplus = surpluses.get(digests[place]!)!;
      surpluses.set(digests[place]!, surplus - 1);
      return surplus > 0;
    });
  }
  await trx
    .deleteFrom("extracted_rows")
    .where("datasource_id", "=", datasource_id)
    .where("lease", "<>", lease)
    .execute();
}
