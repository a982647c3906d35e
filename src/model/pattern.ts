/** Stands for any run of characters. */
export const anyRun = 0;
/** Stands for exactly one character. */
export const anyOne = 1;

/** One entry per character: a wildcard, or the code point that must be there. */
export type Pattern = (string | typeof anyRun | typeof anyOne)[];

/** Reads ABAP's CP syntax: `*` is any run, `+` is one character, and `#` escapes the next one. */
export function parsePattern(text: string): Pattern {
  return Array.from(text.matchAll(/#(.)|./gsu), ([character, escaped]) => {
    if (escaped !== undefined) return escaped;
    if (character === "*") return anyRun;
    return character === "+" ? anyOne : character;
  });
}

/** Only the latest run is ever retried, so no pattern takes exponential time as it could in a RegExp. */
export function matchesPattern(pattern: Pattern, text: string): boolean {
  const characters = Array.from(text);
  let next = 0;
  let afterRun = -1;
  let runEnd = 0;
  for (let at = 0; at < characters.length; ) {
    const wanted = pattern[next];
    if (wanted === anyRun) {
      afterRun = ++next;
      runEnd = at;
    } else if (wanted === anyOne || wanted === characters[at]) {
      next++;
      at++;
    } else if (afterRun >= 0) {
      next = afterRun;
      at = ++runEnd;
    } else return false;
  }
  while (pattern[next] === anyRun) next++;
  return next === pattern.length;
}

/** Whether a DataSource name fits a pattern such as `2LIS*`, in any letter case. */
export function matchesName(pattern: string, name: string): boolean {
  return matchesPattern(parsePattern(pattern.toUpperCase()), name.toUpperCase());
}
