import type { Sql } from "../../db/database.ts";
import { lookUpLines } from "../../queue/write/state-table.ts";
import { rowDigest } from "../table/row-ids.ts";
import type { TableColumn } from "./describe-table.ts";
import type { LoggedChange } from "./pgoutput.ts";

/** Appends its id to each old and new row of a table without a key. All earlier changes must be in the state. */
export async function appendRowIds(
  trx: Sql,
  datasourceId: number,
  columns: TableColumn[],
  changes: LoggedChange[],
): Promise<void> {
  const digests = changes.map(({ old, row }) => [old, row].map((texts) => texts && rowDigest(columns, texts)));
  const copies = await storedCopies(
    trx,
    datasourceId,
    new Set(digests.flat().filter((digest) => digest !== undefined)),
  );
  for (const [at, { old, row }] of changes.entries()) {
    const [removed, added] = digests[at]!;
    if (removed) {
      old!.push(`${removed}-${copies.get(removed)}`);
      copies.set(removed, Math.max(copies.get(removed)! - 1, 0));
    }
    if (added) {
      copies.set(added, copies.get(added)! + 1);
      row!.push(`${added}-${copies.get(added)}`);
    }
  }
}

/** Equal rows are numbered without gaps, so their count is found by doubling and then bisecting. Mostly one look does. */
async function storedCopies(trx: Sql, datasourceId: number, digests: Set<string>): Promise<Map<string, number>> {
  const searches = [...digests].map((digest) => ({ digest, present: 0, absent: Infinity, tried: 0 }));
  for (let open = searches; open.length > 0; open = open.filter(({ present, absent }) => absent - present > 1)) {
    for (const search of open) {
      const { present, absent } = search;
      search.tried = absent === Infinity ? present * 2 || 1 : Math.floor((present + absent) / 2);
    }
    const ids = open.map(({ digest, tried }) => `${digest}-${tried}`);
    const found = await lookUpLines(trx, datasourceId, ids);
    for (const [at, search] of open.entries()) search[found.has(ids[at]!) ? "present" : "absent"] = search.tried;
  }
  return new Map(searches.map(({ digest, present }) => [digest, present]));
}
