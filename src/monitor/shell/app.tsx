import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Announcements } from "../parts/announcement.tsx";
import { Loaded, NoSuchView, Notice } from "../parts/states.tsx";
import { may, session, setClock } from "../service/session.ts";
import { useStore } from "../service/store.ts";
import { outage, useLive } from "../service/use-live.ts";
import { useAddress } from "./address.ts";
import { sections } from "./sections.tsx";
import { TopBar } from "./top-bar.tsx";

export function App(): VNode {
  const contact = useLive(
    async (client) => {
      const [me, clock, replications] = await Promise.all([
        client.users.me(),
        client.monitoring.clock(),
        client.replications.list({ limit: 1 }),
      ]);
      session.hasReplications = replications.items.length > 0;
      session.me = me;
      setClock(clock);
      return me;
    },
    [],
    { unlisted: true },
  );
  if (contact.data) return <Frame />;
  return (
    <main>
      <Loaded live={contact}>{() => null}</Loaded>
    </main>
  );
}

function Frame(): VNode {
  const trouble = useStore(outage);
  const offered = sections.filter(({ needs }) => may(needs));
  const [first = offered[0]!.path, ...rest] = useAddress().path;
  const section = sections.find(({ path }) => path === first);
  const subject = [first, rest[0], rest[2]].join("/");
  // Another subject starts at the top.
  useEffect(() => scrollTo(0, 0), [subject]);
  return (
    <>
      <TopBar
        sections={offered.filter((listed) => listed === section || listed.isUsed?.() !== false)}
        current={section}
        offline={trouble !== undefined}
      />
      <main key={subject}>
        {trouble && (
          <Notice tone="bad" title="The service does not answer">
            {trouble.message} What you see may be out of date. The monitor keeps trying.
          </Notice>
        )}
        {!section ? (
          <NoSuchView />
        ) : offered.includes(section) ? (
          section.view(rest)
        ) : (
          <Notice tone="warn" title={`${section.title} is not open to ${session.me.name}`}>
            It needs {section.needs === "operator" ? "an admin for all DataSources" : `the role ${section.needs}`}.
          </Notice>
        )}
      </main>
      <Announcements />
    </>
  );
}
