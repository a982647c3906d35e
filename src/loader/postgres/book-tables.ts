import { conflict, stacksErrors } from "../transfer.ts";
import { runErrorStacks } from "./error-stack.ts";
import type { Links } from "./foreign-key-actions.ts";
import { parentsFirst } from "./foreign-keys.ts";
import { bookNetEffect, type TableChanges } from "./net-effect.ts";
import { attempt } from "./rejections.ts";
import type { TableChange, TableLoad } from "./table-load.ts";
import type { TableWork } from "./table-work.ts";
import { isSameTable, type TableName } from "./target-table.ts";

/** Books each table by itself, except for those that foreign keys link. */
export async function bookTables(work: TableWork, loads: TableLoad[], links: Links): Promise<void> {
  const { connection } = work.session;
  const linked = linkedAmong(
    loads.filter(({ keepsHistory }) => !keepsHistory),
    links,
  );
  await work.each(loads, async (one) => {
    await one.prepare();
    if (!linked.includes(one)) await one.book(connection).then(() => one.beginHistory());
  });
  const reason = linked.length > 0 ? await bookTogether(work, linked, links) : undefined;
  if (reason === undefined) return;
  // Booking them one by one finds the rows that are at fault.
  await work.each(linked, async (one) => {
    if (one.replacesRows) throw conflict(`The rows of ${one.destination.name} cannot be replaced: ${reason}.`);
    await one.book(connection);
  });
  // A row may have been rejected only for coming before another.
  await work.together(linked, () =>
    runErrorStacks(
      linked.map(({ destination }) => destination),
      links,
    ),
  );
}

/** Changes that an earlier run has left on an error stack are halves of transactions too. */
export async function requireEmptyStacks(work: TableWork, changes: TableChange[], links: Links): Promise<void> {
  const stacked: TableChange[] = [];
  for (const one of changes)
    if (!stacksErrors(one.transfer) && (await one.destination.waitingChanges()) > 0) stacked.push(one);
  const destinations = parentsFirst(stacked, links.foreignKeys).map(({ destination }) => destination);
  await work.together(stacked, () => runErrorStacks(destinations, links));
  await work.each(stacked, async ({ destination: { errors, name }, datasource }) => {
    const [first] = await errors.waiting(1);
    if (!first) return;
    const remedy = `"odp load errors ${datasource} --table ${name}" lists them.`;
    throw conflict(`${name} still rejects a row on its error stack: ${first.reason}. ${remedy}`);
  });
}

/** Parents first. */
function linkedAmong(loads: TableLoad[], { foreignKeys, isLoaded }: Links): TableLoad[] {
  const loadOf = (name: TableName): TableLoad | undefined => loads.find(({ table }) => isSameTable(table, name));
  const joined = foreignKeys.flatMap(({ child, parent, acts }) => {
    const [from, to] = [loadOf(child), loadOf(parent)];
    if (from && to) return [from, to];
    // A row that is referred to must not be deleted just to be inserted again, nor lose its value without a check.
    return to && (to.load.replace || (acts && isLoaded(child))) ? to : [];
  });
  return parentsFirst([...new Set(joined)], foreignKeys);
}

/** Books the tables in one statement. If that is not possible, it gives the reason, or throws where no row may be left behind. */
async function bookTogether(work: TableWork, loads: TableLoad[], links: Links): Promise<string | undefined> {
  if (loads.some(({ addsToSums }) => addsToSums)) return "it is linked to a table of sums";
  const book = async (): Promise<undefined> => {
    const tables: TableChanges[] = [];
    for (const load of loads) tables.push(await load.netChanges());
    await bookNetEffect(tables, links);
  };
  return work.together(loads, async () =>
    links.letsActionsRun ? (await attempt(work.session.db, book))?.reason : book(),
  );
}
