import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Call } from "../service/calls.ts";
import { Store, useStore } from "../service/store.ts";
import { useAttempt } from "../service/use-attempt.ts";
import { refreshAll } from "../service/use-live.ts";
import { CurlLineFor } from "./command.tsx";
import { DialogButton } from "./dialog.tsx";
import { Failure } from "./states.tsx";

const announcement = new Store("");
const announcedMilliseconds = 6000;

export interface ActionProps<Answer> {
  label: string;
  /** The question that the dialog asks. */
  title: string;
  /** The text of the button that answers yes. */
  confirm: string;
  danger?: boolean;
  disabled?: boolean;
  /** Sets its inputs to what they start with. */
  onOpen?: () => void;
  call: Call<Answer>;
  /** Says what happened. A sentence closes the dialog, and anything more stays in it to be read. */
  done(answer: Answer): string | VNode;
  /** Where to go afterwards, if this view is gone. */
  leadsTo?: string;
  /** What it will do, and any inputs. */
  children: ComponentChildren;
}

/** A change to the service. It explains itself, shows its curl line and waits for a yes. */
export function Action<Answer>(props: ActionProps<Answer>): VNode {
  const { label, title, danger, disabled, onOpen } = props;
  return (
    <DialogButton
      label={`${label}…`}
      title={title}
      class={danger ? "danger" : undefined}
      disabled={disabled}
      onOpen={onOpen}
    >
      {(close: () => void) => <Confirmation {...props} close={close} />}
    </DialogButton>
  );
}

function Confirmation<Answer>({
  confirm,
  danger,
  call,
  done,
  leadsTo,
  children,
  close,
}: ActionProps<Answer> & { close(): void }): VNode {
  const { busy, error, start } = useAttempt<Answer>();
  const [report, setReport] = useState<VNode>();
  function submit(event: Event): void {
    event.preventDefault();
    setReport(undefined);
    void start(call, (answer) => {
      const outcome = done(answer);
      if (typeof outcome === "string") {
        close();
        announcement.value = outcome;
      } else setReport(outcome);
      if (leadsTo) location.replace(leadsTo);
      else refreshAll();
    });
  }
  return (
    <form class="stack" onSubmit={submit}>
      {children}
      <CurlLineFor call={call} />
      {report}
      {error && <Failure error={error} />}
      <footer class="controls">
        <button type="button" onClick={close}>
          Back
        </button>
        <button type="submit" class={danger ? "primary danger" : "primary"} disabled={busy}>
          {busy ? "Working…" : confirm}
        </button>
      </footer>
    </form>
  );
}

export function Announcement(): VNode {
  const text = useStore(announcement);
  useEffect(() => {
    const timer = text && setTimeout(() => (announcement.value = ""), announcedMilliseconds);
    return () => clearTimeout(timer);
  }, [text]);
  return <output class="announcement">{text}</output>;
}
