/** ABAP's types, then those that hold Postgres's values as they are. Each has a descriptor in registry.ts. */
export const fieldTypes = [
  ...(["CHAR", "STRING", "CUKY", "UNIT", "LANG", "CLNT", "NUMC", "DATS", "TIMS", "DEC", "CURR", "QUAN"] as const),
  ...(["INT1", "INT2", "INT4", "INT8", "FLTP", "TIMESTAMP", "TIMESTAMPL", "RAW"] as const),
  ...(["BOOLEAN", "TEXT", "NUMERIC", "DOUBLE", "DATE", "TIME", "TIMETZ", "DATETIME", "TIMESTAMPTZ"] as const),
  ...(["UUID", "JSON"] as const),
];

export type FieldType = (typeof fieldTypes)[number];

/** What decides a field's values. */
export interface TypedField {
  type: FieldType;
  /** Characters for text and NUMC, digits for decimals, bytes for RAW. Other types have none. */
  length?: number;
  decimals?: number;
  conversion?: "ALPHA";
  /** Null is a value of its own. Otherwise it stands for the initial value. */
  nullable?: boolean;
  /** The type of the Postgres column that it comes from, as `format_type` writes it. */
  columnType?: string;
  /** Its type in OData, such as Edm.Guid, where that is not the usual one. */
  edmType?: string;
}

export interface Field extends TypedField {
  name: string;
  label?: string;
  key: boolean;
  keyFigure: boolean;
  selectable: boolean;
  transfer: boolean;
  /** The CUKY or UNIT field that says what this one is counted in. */
  unitField?: string;
  /** What its values mean, as SAP's annotation `sap:semantics` says it. */
  semantics?: string;
  /** The name of the table column that it comes from. */
  column?: string;
}

const typeName = /(?:\w+|"\w+")(?:\.\w+| varying| precision)?/;
const typeModifier = /(?:\([\w,-]+\))?/;
const timeQualifier = /(?: with(?:out)? time zone|(?: (?:to|year|month|day|hour|minute|second))+(?:\(\d\))?)?/;
const columnTypeForm = new RegExp(`^${typeName.source}${typeModifier.source}${timeQualifier.source}(?:\\[\\])?$`);

/** Whether it has the form that `format_type` gives. Such a text cannot end a column's definition or a cast. */
export function isColumnType(text: string): boolean {
  return columnTypeForm.test(text);
}

export const changeModeColumn = "ODQ_CHANGEMODE";
export const entityCounterColumn = "ODQ_ENTITYCNTR";
