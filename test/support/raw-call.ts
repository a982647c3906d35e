import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/** For what fetch cannot do: set Host or Sec-Fetch-*, call from another loopback address, or trust one certificate. */
export async function rawCall(url: string, options: https.RequestOptions = {}) {
  const request = (url.startsWith("https:") ? https : http).request(url, { agent: false, ...options }).end();
  const [response] = (await once(request, "response")) as [http.IncomingMessage];
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}
