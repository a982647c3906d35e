import type { Problem } from "../../client/types.ts";
import { moment } from "./moment.ts";
import { table } from "./table.ts";

export function logTable(log: { at: string; level: string; message: string }[]): string {
  return table(log, { time: ({ at }) => moment(at), level: ({ level }) => level, message: ({ message }) => message });
}

export function errorTable(errors: NonNullable<Problem["errors"]>): string {
  return table(errors, {
    [errors[0]?.line === undefined ? "row" : "line"]: ({ row, line }) => line ?? row,
    field: ({ field }) => field,
    value: ({ value }) => JSON.stringify(value),
    problem: ({ message }) => message,
  });
}
