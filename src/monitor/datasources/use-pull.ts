import { useEffect, useState } from "preact/hooks";
import { type NewSubscription, type Request, type Row, rowBatches } from "../../client/client.ts";
import { connect, forward, type HttpCall } from "../service/calls.ts";
import { type Outcome, useAttempt } from "../service/use-attempt.ts";
import { refreshAll } from "../service/use-live.ts";

const keptRows = 100;

export interface Pulled {
  request: Request;
  /** The first ones. */
  rows: Row[];
  calls: HttpCall[];
}

interface Puller extends Outcome<Pulled> {
  busy: boolean;
  rowsRead: number;
  pull(subscription: NewSubscription | number): Promise<void>;
}

/** Pulls one request as a consumer would. Leaving the view stops it, and the request then stays unconfirmed. */
export function usePull(): Puller {
  const { start, ...attempt } = useAttempt<Pulled>();
  const [rowsRead, setRowsRead] = useState(0);
  const [mounted] = useState(() => new AbortController());
  useEffect(() => () => mounted.abort(), []);

  async function pull(subscription: NewSubscription | number): Promise<Pulled> {
    const calls = new Map<string, HttpCall>();
    const { subscriptions, requests } = connect((call) => {
      calls.set(call.address, call);
      return forward({ ...call, init: { ...call.init, signal: mounted.signal } });
    });
    setRowsRead(0);
    const id = typeof subscription === "number" ? subscription : (await subscriptions.create(subscription)).id;
    refreshAll();
    const request = await requests.settle(await requests.open(id));
    const rows: Row[] = [];
    if (request.status !== "confirmed") {
      for await (const batch of rowBatches(await requests.streamRows(request.id, { format: "ndjson" }))) {
        rows.push(...batch.slice(0, keptRows - rows.length));
        setRowsRead((before) => before + batch.length);
      }
      await requests.confirm(request.id);
    }
    return { request, rows, calls: [...calls.values()] };
  }
  return { ...attempt, rowsRead, pull: (subscription) => start(() => pull(subscription)).then(refreshAll) };
}
