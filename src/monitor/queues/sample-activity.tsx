import type { VNode } from "preact";
import { Failure } from "../parts/states.tsx";
import { useAttempt } from "../service/use-attempt.ts";
import { refreshAll, useLive } from "../service/use-live.ts";
import { href } from "../shell/address.ts";

/** Offers something to look at on a service that has the sample content. */
export function SampleActivity(): VNode | null {
  const activity = useLive((client) => client.content.sampleActivity(), []).data;
  const { busy, error, start } = useAttempt<unknown>();
  if (!activity?.datasources.length) return null;
  const { running, datasources } = activity;
  const toggle = (): Promise<void> =>
    start(({ content }) => (running ? content.stopSampleActivity() : content.startSampleActivity())).then(refreshAll);
  return (
    <>
      <section class="panel offer" aria-label="Sample activity">
        {running ? (
          <p>
            <strong>Sample activity is running.</strong> Watch the subscribers of{" "}
            <a href={href(["queues", datasources[0]!])}>{datasources[0]}</a>, or{" "}
            <a href={href(["datasources", datasources[0]!, "pull"])}>pull from it</a> yourself. Removing it ends them
            and deletes the made-up documents.
          </p>
        ) : (
          <p>
            <strong>See the queues at work.</strong> Sample subscribers pull from {datasources.join(", ")}, while
            made-up documents are posted there every two seconds.
          </p>
        )}
        <button type="button" class={running ? undefined : "primary"} disabled={busy} onClick={toggle}>
          {running ? "Remove sample activity" : "Add sample activity"}
        </button>
      </section>
      {error && <Failure error={error} />}
    </>
  );
}
