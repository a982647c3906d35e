const textTypes = ["CHAR", "STRING", "CUKY", "UNIT", "LANG", "CLNT"] as const;
const decimalTypes = ["DEC", "CURR", "QUAN"] as const;
export const integerTypes = ["INT1", "INT2", "INT4", "INT8"] as const;
export const abapTypes = [
  ...textTypes,
  "NUMC",
  "DATS",
  "TIMS",
  ...decimalTypes,
  ...integerTypes,
  "FLTP",
  "TIMESTAMP",
  "TIMESTAMPL",
  "RAW",
] as const;

export type AbapType = (typeof abapTypes)[number];

export interface Field {
  name: string;
  type: AbapType;
  /** Characters for text and NUMC, digits for decimals, bytes for RAW. Other types have none. */
  length?: number;
  decimals?: number;
  label?: string;
  key: boolean;
  keyFigure: boolean;
  selectable: boolean;
  transfer: boolean;
  conversion?: "ALPHA";
  /** The CUKY or UNIT field that says what this one is counted in. */
  unitField?: string;
}

const among =
  (types: readonly AbapType[]) =>
  (field: { type: AbapType }): boolean =>
    types.includes(field.type);

export const isText = among(textTypes);
export const isDecimal = among(decimalTypes);
export const isNumeric = among([...decimalTypes, ...integerTypes, "FLTP"]);
/** These have no spelling for their initial value: it is stored empty and delivered as null. */
export const isNullable = among(["DATS", "TIMESTAMP", "TIMESTAMPL"]);

export const changeModeColumn = "ODQ_CHANGEMODE";
export const entityCounterColumn = "ODQ_ENTITYCNTR";
