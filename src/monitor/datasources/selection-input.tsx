import type { VNode } from "preact";
import type { Field, Selection } from "../../client/client.ts";
import { ChoiceInput, TextInput } from "../parts/inputs.tsx";

/** One line of a selection screen. */
export interface Range {
  field: string;
  low: string;
  high: string;
}

/** As on SAP's selection screens, a second value makes a range and a `*` makes a pattern. */
export function selectionOf(ranges: Range[]): Selection | undefined {
  if (ranges.length === 0) return undefined;
  return ranges.map(({ field, low, high }) =>
    high ? { field, option: "BT", low, high } : { field, option: low.includes("*") ? "CP" : "EQ", low },
  );
}

export function SelectionInput({
  fields,
  ranges,
  onChange,
}: {
  fields: Field[];
  ranges: Range[];
  onChange(ranges: Range[]): void;
}): VNode {
  const names = fields.filter(({ selectable, transfer }) => selectable && transfer).map(({ name }) => name);
  return (
    <>
      {ranges.map((range, place) => {
        const change = (changes: Partial<Range>): void => onChange(ranges.with(place, { ...range, ...changes }));
        return (
          <div key={place} class="controls form">
            <ChoiceInput label="Field" choices={names} value={range.field} onChange={(field) => change({ field })} />
            <TextInput label="Value or pattern" value={range.low} onChange={(low) => change({ low })} />
            <TextInput label="Up to" value={range.high} onChange={(high) => change({ high })} />
            <button type="button" class="quiet" onClick={() => onChange(ranges.toSpliced(place, 1))}>
              Remove
            </button>
          </div>
        );
      })}
      <div>
        <button
          type="button"
          class="link"
          disabled={names.length === 0}
          onClick={() => onChange([...ranges, { field: names[0]!, low: "", high: "" }])}
        >
          Add a selection
        </button>
      </div>
    </>
  );
}
