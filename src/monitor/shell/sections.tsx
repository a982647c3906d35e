import type { VNode } from "preact";
import { DataSourcePage } from "../datasources/datasource-page.tsx";
import { DataSourcesPage } from "../datasources/datasources-page.tsx";
import { MassRunPage } from "../mass-runs/mass-run-page.tsx";
import { MassRunsPage } from "../mass-runs/mass-runs-page.tsx";
import { Page } from "../parts/page.tsx";
import { QueuePage } from "../queues/queue-page.tsx";
import { QueuesPage } from "../queues/queues-page.tsx";
import { ReorganizationPage } from "../reorganization/reorganization-page.tsx";
import { RequestList } from "../requests/request-list.tsx";
import { RequestPage } from "../requests/request-page.tsx";
import type { Need } from "../service/session.ts";
import { SubscriptionList } from "../subscriptions/subscription-list.tsx";
import { SubscriptionPage } from "../subscriptions/subscription-page.tsx";

export interface Section {
  path: string;
  title: string;
  needs: Need;
  /** Takes the rest of the path. */
  view(rest: string[]): VNode;
}

export const sections: Section[] = [
  {
    path: "queues",
    title: "Queues",
    needs: "admin",
    view: ([name, tab, unit]) => (name ? <QueuePage name={name} tab={tab} unit={unit} /> : <QueuesPage />),
  },
  {
    path: "subscriptions",
    title: "Subscriptions",
    needs: "subscriber",
    view: ([id]) =>
      id ? (
        <SubscriptionPage id={Number(id)} />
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
        <RequestPage id={Number(id)} tab={tab} unit={unit} />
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
    view: ([id]) => (id ? <MassRunPage id={Number(id)} /> : <MassRunsPage />),
  },
  { path: "reorganization", title: "Reorganization", needs: "operator", view: () => <ReorganizationPage /> },
];
