/** Control characters, and those that reorder or break a line. */
const unprintable = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const usualEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Escapes the characters that a terminal would obey instead of show. The escapes are JSON's, so JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(
    unprintable,
    (character) => usualEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}
