import type { VNode } from "preact";
import { DataSourcePage } from "../datasources/datasource-page.tsx";
import { DataSourcesPage } from "../datasources/datasources-page.tsx";
import { MassRunPage } from "../mass-runs/mass-run-page.tsx";
import { MassRunsPage } from "../mass-runs/mass-runs-page.tsx";
import { Page } from "../parts/page.tsx";
import { NoSuchView } from "../parts/states.tsx";
import { QueuePage } from "../queues/queue-page.tsx";
import { QueuesPage } from "../queues/queues-page.tsx";
import { ReorganizationPage } from "../reorganization/reorganization-page.tsx";
import { ReplicationPage } from "../replications/replication-page.tsx";
import { ReplicationsPage } from "../replications/replications-page.tsx";
import { RequestList } from "../requests/request-list.tsx";
import { RequestPage } from "../requests/request-page.tsx";
import { type Need, session } from "../service/session.ts";
import { SubscriptionList } from "../subscriptions/subscription-list.tsx";
import { SubscriptionPage } from "../subscriptions/subscription-page.tsx";

export interface Section {
  path: string;
  title: string;
  needs: Need;
  /** While this is false, the top bar leaves it out. */
  isUsed?(): boolean;
  /** Takes the rest of the path. */
  view(rest: string[]): VNode;
}

function ifNumbers(parts: (string | undefined)[], view: VNode): VNode {
  return parts.every((part = "0") => /^\d{1,15}$/.test(part)) ? view : <NoSuchView />;
}

export const sections: Section[] = [
  {
    path: "queues",
    title: "Queues",
    needs: "admin",
    view: ([name, tab, unit]) =>
      name ? ifNumbers([unit], <QueuePage name={name} tab={tab} unit={unit} />) : <QueuesPage />,
  },
  {
    path: "subscriptions",
    title: "Subscriptions",
    needs: "subscriber",
    view: ([id]) =>
      id ? (
        ifNumbers([id], <SubscriptionPage id={Number(id)} />)
      ) : (
        <Page title="Subscriptions">
          <SubscriptionList />
        </Page>
      ),
  },
  {
    path: "requests",
    title: "Requests",
    needs: "subscriber",
    view: ([id, tab, unit]) =>
      id ? (
        ifNumbers([id, unit], <RequestPage id={Number(id)} tab={tab} unit={unit} />)
      ) : (
        <Page title="Requests">
          <RequestList />
        </Page>
      ),
  },
  {
    path: "datasources",
    title: "DataSources",
    needs: "login",
    view: ([name, tab]) => (name ? <DataSourcePage name={name} tab={tab} /> : <DataSourcesPage />),
  },
  {
    path: "mass-runs",
    title: "Mass runs",
    needs: "admin",
    view: ([id]) => (id ? ifNumbers([id], <MassRunPage id={Number(id)} />) : <MassRunsPage />),
  },
  { path: "reorganization", title: "Reorganization", needs: "operator", view: () => <ReorganizationPage /> },
  {
    path: "replications",
    title: "Replications",
    needs: "login",
    isUsed: () => session.hasReplications,
    view: ([name]) => (name ? <ReplicationPage name={name} /> : <ReplicationsPage />),
  },
];
