import type { Field } from "../../client/client.ts";
import { typeOf } from "../../types/registry.ts";

export { postgresType as columnType } from "../../types/field.ts";

const systemColumns = new Set(["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"]);

/** In small letters, which SQL needs no quotes for. */
export function columnName({ name }: Field): string {
  return systemColumns.has(name.toLowerCase()) ? name : name.toLowerCase();
}

export function wouldRound(field: Field, type: string): boolean {
  return typeOf(field).postgres.rounds(field, type);
}
