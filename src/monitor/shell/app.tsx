import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Announcement } from "../parts/action.tsx";
import { Loaded, Notice } from "../parts/states.tsx";
import { may, session, setClock } from "../service/session.ts";
import { useStore } from "../service/store.ts";
import { outage, useLive } from "../service/use-live.ts";
import { useAddress } from "./address.ts";
import { sections } from "./sections.tsx";
import { TopBar } from "./top-bar.tsx";

export function App(): VNode {
  const contact = useLive(
    async (client) => {
      const [me, clock] = await Promise.all([client.users.me(), client.monitoring.clock()]);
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
      <TopBar sections={offered} current={section} offline={trouble !== undefined} />
      <main key={subject}>
        {trouble && (
          <Notice tone="bad" title="The service does not answer">
            {trouble.message} What you see may be out of date. The monitor keeps trying.
          </Notice>
        )}
        {!section ? (
          <Notice tone="warn" title="There is no such view">
            Check the address, or choose a section above.
          </Notice>
        ) : offered.includes(section) ? (
          section.view(rest)
        ) : (
          <Notice tone="warn" title={`${section.title} is not open to ${session.me.name}`}>
            It needs {section.needs === "operator" ? "an admin for all DataSources" : `the role ${section.needs}`}.
          </Notice>
        )}
      </main>
      <Announcement />
    </>
  );
}
