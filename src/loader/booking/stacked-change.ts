import type { DeliveredRow } from "../../client/client.ts";
import { OdpError } from "../../core/model/errors.ts";
import { ValueError } from "../../core/types/codec.ts";
import type { Field } from "../../core/types/field.ts";
import { toJsonValue, valueReader } from "../../core/types/registry.ts";
import type { DeliveredChange, Stamp, Values } from "./delivered-change.ts";

/**
 * A change as the error stack keeps and shows it. Its values are stored by field name, so it survives a change of the
 * fields.
 */
export interface StackedChange {
  at: number;
  row: DeliveredRow;
  before?: DeliveredRow | undefined;
  stamp?: Stamp | undefined;
}

export function toStacked(fields: Field[], { at, mode, counter, row, before, stamp }: DeliveredChange): StackedChange {
  const named = (values: Values, ODQ_ENTITYCNTR: number): DeliveredRow =>
    ({
      ...Object.fromEntries(fields.map((field, index) => [field.name, jsonValue(field, values[index]!)])),
      ODQ_CHANGEMODE: mode,
      ODQ_ENTITYCNTR,
    }) as DeliveredRow;
  return { at, row: named(row, counter), before: before && named(before, -1), stamp };
}

/** A field that is newer than the change gets its initial value. */
export function fromStacked(fields: Field[], { at, row, before, stamp }: StackedChange): DeliveredChange {
  const valuesOf = (named: DeliveredRow): Values =>
    fields.map((field) => (field.name in named ? textOf(named[field.name]) : deliveredText(field, null)));
  return {
    at,
    mode: row.ODQ_CHANGEMODE,
    counter: row.ODQ_ENTITYCNTR,
    row: valuesOf(row),
    before: before && valuesOf(before),
    stamp,
  };
}

export function textOf(value: unknown): string | null {
  return value === null ? null : String(value);
}

/** Reads a value as a post would, since keys are compared as the provider writes them. */
export function correctedValue(field: Field, text: string): DeliveredRow[string] {
  try {
    return jsonValue(field, deliveredText(field, text));
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    throw new OdpError("invalid-rows", `The value for ${field.name} ${error.message}.`);
  }
}

/** What the provider would deliver for a posted value. For null, that is the field's initial value. */
export function deliveredText(field: Field, posted: string | null): string | null {
  const value = valueReader(field)(posted);
  return toJsonValue(field, value) === null ? null : value;
}

function jsonValue(field: Field, text: string | null): DeliveredRow[string] {
  // JSON would drop the sign of a float's negative zero.
  return (text === "-0" ? text : toJsonValue(field, text)) as DeliveredRow[string];
}
