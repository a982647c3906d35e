import type { Insertable } from "kysely";
import type { Tables } from "../../db/tables.ts";
import { writtenBytes } from "../../db/written-bytes.ts";
import { type Change, spellChange } from "../../model/change.ts";
import type { DataSource } from "../../model/datasource.ts";
import type { Tsn } from "../../model/tsn.ts";

export const unitChanges = 1000;
export const unitBytes = 1024 * 1024;
/** The `snapshot_id` of the units that make up the queue itself. */
export const queueItself = 0;

export type NewUnit = Omit<Insertable<Tables["units"]>, "snapshot_id">;

/** Cuts changes into units that follow `position`. */
export function packUnits(source: DataSource, position: number, tsn: Tsn, changes: Change[]): NewUnit[] {
  const units: NewUnit[] = [];
  for (let next = 0; next < changes.length; ) {
    const first = next;
    let [text, updates, deletes] = ["", 0, 0];
    while (next < changes.length && next - first < unitChanges && text.length < unitBytes) {
      const change = changes[next++]!;
      text += spellChange(change);
      if (change.after === undefined) deletes++;
      else if (change.before !== undefined) updates++;
    }
    const data = writtenBytes(text.length * 3, (room) => room.write(text));
    units.push({
      datasource_id: source.id,
      end_position: position + next,
      tsn,
      changes: next - first,
      updates,
      deletes,
      bytes: data.length,
      version: source.version,
      data,
    });
  }
  return units;
}
