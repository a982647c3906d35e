/** How one field's values are read. Canonical spelling is what REST delivers, with null as the empty text. */
export interface Codec {
  initial: string;
  /** A RegExp's source for common values that are stored just as they are written. It need not cover them all. */
  verbatim?: string;
  /** Gives the canonical spelling of a text that is not empty, or throws a ValueError. */
  fromText(text: string): string;
  /** Likewise for a JSON number. A type without it takes only text. */
  fromNumber?(value: number): string;
}

/** A value does not fit its field. The message leaves out the value, which the caller lists beside it. */
export class ValueError extends Error {}

/** A float holds 15 digits exactly; with more, JSON.parse may already have changed what the sender wrote. */
export function exactDigits(value: number): string {
  const text = String(value);
  if (text.length > 15 && Number(value.toPrecision(15)) !== value) {
    throw new ValueError("has more than 15 significant digits, which a JSON number cannot carry; send it as a string");
  }
  return text;
}
