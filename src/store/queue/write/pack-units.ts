import { type Change, storeChange } from "../../../core/model/change.ts";
import type { Line } from "../../../core/types/line.ts";

export const unitChanges = 1000;
export const unitBytes = 1024 * 1024;
/** The `snapshot_id` of the units that make up the queue itself. */
export const queueItself = 0;

export interface PackedUnit {
  /** To be joined. A long line stays a piece of its own, which saves a copy of it. */
  pieces: string[];
  length: number;
  changes: number;
  updates: number;
  deletes: number;
}

export function packUnits(changes: Change[]): PackedUnit[] {
  const units: PackedUnit[] = [];
  let unit: PackedUnit | undefined;
  const add = (mark: string, line: Line): void => {
    unit!.length += line.length + 2;
    if (line.length < unitBytes) unit!.pieces[unit!.pieces.length - 1] += `${mark}${line}\n`;
    else unit!.pieces.push(mark, line, "\n");
  };
  for (const change of changes) {
    if (!unit || unit.changes === unitChanges || unit.length >= unitBytes) {
      unit = { pieces: [""], length: 0, changes: 0, updates: 0, deletes: 0 };
      units.push(unit);
    }
    storeChange(change, add);
    unit.changes++;
    if (change.after === undefined) unit.deletes++;
    else if (change.before !== undefined) unit.updates++;
  }
  return units;
}
