import { liftDependents } from "./dependents.ts";
import { type ForeignKey, foreignKeysOf, suspendForeignKeys } from "./foreign-keys.ts";
import { withoutStandIns } from "./reshape-table.ts";
import type { TableChange } from "./table-load.ts";
import type { TableWork } from "./table-work.ts";

interface Altered {
  /** Those that hold while the rows are booked. */
  foreignKeys: ForeignKey[];
  /** Call it afterwards. */
  finish(): Promise<void>;
}

/**
 * Alters the tables that have begun to. A view or a foreign key may span several of them, so what is in the way of any is
 * dropped once, and made again when all are done.
 */
export async function alterTables(
  work: TableWork,
  changes: TableChange[],
  foreignKeys: ForeignKey[],
): Promise<Altered> {
  const { db } = work.session;
  const altering = changes.filter(({ reshape }) => reshape);
  if (altering.length === 0) return { foreignKeys, finish: async () => {} };
  const reshapes = altering.map(({ reshape }) => reshape!);
  // Their columns may have other names by now.
  const all = await foreignKeysOf(
    db,
    changes.map(({ table }) => table),
  );
  const having = (fate: string): ForeignKey[] =>
    all.filter((key) => reshapes.some((reshape) => reshape.fateOf(key) === fate));
  const dropped = having("dropped");
  const suspended = having("suspended").filter((key) => !dropped.includes(key));
  const [lifted, resume] = await work.together(altering, async () => {
    const lifted = await liftDependents(db, reshapes, (statement) => withoutStandIns(statement, reshapes));
    await suspendForeignKeys(db, dropped);
    return [lifted, await suspendForeignKeys(db, suspended)] as const;
  });
  await work.each(altering, (one) => one.alter(suspended));
  await work.together(altering, lifted.restore);
  return {
    foreignKeys: all.filter((key) => !dropped.includes(key) && !suspended.includes(key)),
    finish: () => work.together(altering, () => resume().then(lifted.refresh)),
  };
}
