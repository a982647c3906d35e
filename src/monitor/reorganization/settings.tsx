import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FlagSettings, OdpClient, Retention } from "../../client/client.ts";
import { counted } from "../../model/amounts.ts";
import { Action } from "../parts/action.tsx";
import { NumberInput, TextInput } from "../parts/inputs.tsx";

type Settings = Record<string, string | number>;
/** A number has a unit. */
type Fields<Shape> = Record<keyof Shape, { label: string; unit?: string; hint: string }>;

export const retentionFields: Fields<Retention> = {
  recoveryHours: {
    label: "Recovery period",
    unit: "hour",
    hint: "How long confirmed rows stay, so that a subscriber can rewind.",
  },
  lowRelevanceDays: {
    label: "Low relevance",
    unit: "day",
    hint: "How long unconfirmed rows stay if every subscriber has low relevance.",
  },
  mediumRelevanceDays: {
    label: "Medium relevance",
    unit: "day",
    hint: "Likewise if none is above medium. Critical ones are never overrun.",
  },
  schedule: { label: "Schedule", hint: "A cron pattern with seconds, in the service's time zone." },
};

export const flagFields: Fields<FlagSettings> = {
  stalledAfterHours: {
    label: "Stalled after",
    unit: "hour",
    hint: "A subscriber has confirmed nothing, and a change has waited, for this long.",
  },
  unconfirmedAfterMinutes: {
    label: "Unconfirmed after",
    unit: "minute",
    hint: "An init or delta was opened this long ago and is not confirmed.",
  },
};

export function spellSettings<Shape extends Settings>(fields: Fields<Shape>, settings: Shape): Record<string, VNode> {
  return Object.fromEntries(
    Object.entries(fields).map(([name, { label, unit, hint }]) => [
      label,
      <>
        {unit ? counted(Number(settings[name]), unit) : <code>{settings[name]}</code>}
        <small>{hint}</small>
      </>,
    ]),
  );
}

interface EditProps<Shape> {
  title: string;
  fields: Fields<Shape>;
  settings: Shape;
  save(client: OdpClient, changed: Shape): Promise<unknown>;
}

export function EditSettings<Shape extends Settings>({ title, fields, settings, save }: EditProps<Shape>): VNode {
  const [draft, setDraft] = useState(settings);
  return (
    <Action
      label="Change"
      title={title}
      confirm="Save"
      onOpen={() => setDraft(settings)}
      call={(client) => save(client, draft)}
      done={() => "Saved."}
    >
      {Object.entries(fields).map(([name, { label, unit, hint }]) => {
        const input = { hint, onChange: (value: string | number) => setDraft({ ...draft, [name]: value }) };
        return unit ? (
          <NumberInput key={name} {...input} label={`${label}, in ${unit}s`} value={Number(draft[name])} />
        ) : (
          <TextInput key={name} {...input} label={label} value={String(draft[name])} required />
        );
      })}
    </Action>
  );
}
