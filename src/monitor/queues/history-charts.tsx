import type { VNode } from "preact";
import type { History, HistoryRange, Subscription } from "../../client/client.ts";
import { Switch } from "../parts/filters.tsx";
import { duration } from "../parts/format.ts";
import { Section } from "../parts/page.tsx";
import { Loaded } from "../parts/states.tsx";
import { useLive } from "../service/use-live.ts";
import { useAddress } from "../shell/address.ts";
import { nameOf } from "../subscriptions/subscription-names.ts";
import { Chart, mostSeries, type Series } from "./chart.tsx";

const ranges: Record<HistoryRange, string> = { hour: "Hour", day: "Day", week: "Week", month: "Month" };

export function HistoryCharts({
  datasource,
  subscriptions,
}: {
  datasource: string;
  subscriptions: Subscription[];
}): VNode {
  const range = useAddress().query.range as HistoryRange | undefined;
  const live = useLive((client) => client.queues.history(datasource, range), range ?? "hour");
  return (
    <Section title="History" tools={<Switch name="range" label="Time range" choices={ranges} />}>
      <Loaded live={live}>
        {({ steps, stepSeconds }) => {
          const times = steps.map(({ at }) => Date.parse(at) / 1000);
          const posted = { label: "Posted", values: steps.map(({ postedRows }) => postedRows) };
          const lags = lagSeries(steps, subscriptions);
          const some = lags.length < subscriptions.length ? `, the ${lags.length} furthest behind` : "";
          return (
            <div class="halves">
              <Chart
                title={`Posted rows per ${stepSeconds === 60 ? "minute" : duration(stepSeconds * 1000)}`}
                times={steps.map((_, place) => times[0]! + (place - 1) * stepSeconds)}
                series={[posted]}
                bars
              />
              <Chart title={`Lag in pending rows${some}`} times={times} series={lags} />
            </div>
          );
        }}
      </Loaded>
    </Section>
  );
}

/** In the order of the subscriptions, so that each keeps its colour. */
function lagSeries(steps: History["steps"], subscriptions: Subscription[]): Series[] {
  const all = subscriptions.map((subscription) => {
    const values = steps.map(({ pendingRows }) => pendingRows[subscription.id] ?? null);
    return { label: nameOf(subscription), values, peak: Math.max(...values.map(Number)) };
  });
  const worst = all.toSorted((left, right) => right.peak - left.peak).slice(0, mostSeries);
  return all.filter((series) => worst.includes(series));
}
