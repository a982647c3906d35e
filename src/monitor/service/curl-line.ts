import type { HttpCall } from "./calls.ts";

/** Within single quotes a shell gives meaning to nothing but the next single quote. */
function quoted(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** With a user, curl asks for the password. */
export function curlLine({ address, init: { method, headers, body } }: HttpCall, user: string | undefined): string {
  const type = new Headers(headers).get("content-type");
  return [
    "curl",
    ...(user === undefined ? [] : ["-u", user]),
    ...(method === "GET" ? [] : ["-X", method!]),
    address,
    ...(type ? ["-H", `Content-Type: ${type}`] : []),
    ...(typeof body === "string" ? ["--data-raw", body] : []),
    ...(body instanceof File ? ["--data-binary", `@./${body.name}`] : []),
    ...(new URL(address).searchParams.get("format") === "xlsx" ? ["-o", "rows.xlsx"] : []),
  ]
    .map(quoted)
    .join(" ");
}
