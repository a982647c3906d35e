import { DATS } from "./abap/dats.ts";
import { CURR, DEC, QUAN } from "./abap/decimal.ts";
import { FLTP } from "./abap/fltp.ts";
import { INT1, INT2, INT4, INT8 } from "./abap/integer.ts";
import { LANG } from "./abap/lang.ts";
import { NUMC } from "./abap/numc.ts";
import { RAW } from "./abap/raw.ts";
import { CHAR, CLNT, CUKY, STRING, UNIT } from "./abap/text.ts";
import { TIMESTAMP, TIMESTAMPL } from "./abap/timestamp.ts";
import { TIMS } from "./abap/tims.ts";
import type { TypeDescriptor } from "./descriptor.ts";

const descriptors = {
  ...{ CHAR, STRING, CUKY, UNIT, LANG, CLNT, NUMC, DATS, TIMS, DEC, CURR, QUAN },
  ...{ INT1, INT2, INT4, INT8, FLTP, TIMESTAMP, TIMESTAMPL, RAW },
};

export type FieldType = keyof typeof descriptors;

export const fieldTypes = Object.keys(descriptors) as FieldType[];

export function typeOf({ type }: { type: FieldType }): TypeDescriptor {
  return descriptors[type];
}
