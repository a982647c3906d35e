/**
 * Roughly the characters or bytes that a row or a value takes in memory.
 * @param {unknown} value
 * @returns {number}
 */
export function sizeOf(value) {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length + 16;
  if (typeof value !== "object" || value === null) return 16;
  let size = 16;
  for (const member of value instanceof Map || value instanceof Set ? value : Object.values(value))
    size += sizeOf(member);
  return size;
}
