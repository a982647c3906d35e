import { OdpClient } from "../../src/client/client.ts";

type Meddle = (forward: () => Promise<Response>) => Promise<Response>;

/** A client whose calls are recorded, and can be spoilt on their way. */
export function meddledClient(url: string) {
  const calls: string[] = [];
  const rules: { pattern: RegExp; meddle: Meddle }[] = [];
  const client = new OdpClient({
    url,
    fetch(address, init) {
      const call = `${init!.method} ${new URL(address as string).pathname}`;
      calls.push(call);
      const at = rules.findIndex(({ pattern }) => pattern.test(call));
      const forward = () => fetch(address, init);
      return at < 0 ? forward() : rules.splice(at, 1)[0]!.meddle(forward);
    },
  });
  return {
    client,
    count: (pattern: RegExp) => calls.filter((call) => pattern.test(call)).length,
    once: (pattern: RegExp, meddle: Meddle) => rules.push({ pattern, meddle }),
  };
}

/** The provider does the work, but its answer never arrives. */
export const loseAnswer: Meddle = async (forward) => {
  await (await forward()).arrayBuffer();
  throw new TypeError("fetch failed");
};

/** Only the first line of the body arrives, and then the connection breaks or ends as if all were well. */
export const cutBody =
  (ending: "broken" | "orderly"): Meddle =>
  async (forward) => {
    const response = await forward();
    const text = await response.text();
    const body = new ReadableStream({
      start: (stream) => stream.enqueue(Buffer.from(text.slice(0, text.indexOf("\n") + 1))),
      pull: (stream) => (ending === "broken" ? stream.error(new TypeError("terminated")) : stream.close()),
    });
    return new Response(body, response);
  };
