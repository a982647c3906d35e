import type { VNode } from "preact";
import type { Field } from "../../client/client.ts";
import { ChoiceInput, TextInput } from "../parts/inputs.tsx";
import { blankLine, conditions, type SelectionLine } from "./selection-lines.ts";

interface SelectionInputProps {
  fields: Field[];
  lines: SelectionLine[];
  onChange(lines: SelectionLine[]): void;
}

export function SelectionInput({ fields, lines, onChange }: SelectionInputProps): VNode {
  const names = fields.filter(({ selectable, transfer }) => selectable && transfer).map(({ name }) => name);
  return (
    <>
      {lines.map((line, place) => {
        const { field, condition, low, high } = line;
        const change = (changes: Partial<SelectionLine>): void => onChange(lines.with(place, { ...line, ...changes }));
        return (
          <div key={place} class="controls form">
            <ChoiceInput
              label="Field"
              choices={[...new Set([...names, field])]}
              value={field}
              onChange={(field) => change({ field })}
            />
            <ChoiceInput
              label="Condition"
              choices={conditions}
              value={condition}
              onChange={(condition) => change({ condition })}
            />
            {condition !== "is null" && (
              <TextInput
                label={condition === "matches" ? "Value or pattern" : "Value"}
                placeholder={condition === "matches" ? "any" : "the initial value"}
                value={low}
                onChange={(low) => change({ low })}
              />
            )}
            {condition === "matches" && <TextInput label="Up to" value={high} onChange={(high) => change({ high })} />}
            <button type="button" class="quiet" onClick={() => onChange(lines.toSpliced(place, 1))}>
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
          onClick={() => onChange([...lines, blankLine(names[0]!)])}
        >
          Add a selection
        </button>
      </div>
    </>
  );
}
