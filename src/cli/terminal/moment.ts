/** An ISO time, to the second. */
export function moment(time: string | null | undefined): string | undefined {
  return time?.replace(/\.\d+Z$/, "Z");
}
