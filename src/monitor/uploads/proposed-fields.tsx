import type { VNode } from "preact";
import type { DefinitionInput } from "../../client/client.ts";
import { FieldType } from "../datasources/field-type.tsx";
import { Table } from "../parts/table.tsx";

type ProposedField = NonNullable<DefinitionInput["fields"]>[number];

/** A key field can be neither a key figure nor null. */
export function withKeys(fields: ProposedField[], keys: string[] | undefined): ProposedField[] {
  if (!keys) return fields;
  return fields.map((field) =>
    keys.includes(field.name)
      ? { ...field, key: true, keyFigure: false, nullable: undefined }
      : { ...field, key: false },
  );
}

export function ProposedFields({ fields, onKeys }: { fields: ProposedField[]; onKeys(keys: string[]): void }): VNode {
  const toggle = (toggled: ProposedField): void =>
    onKeys(fields.filter((field) => Boolean(field.key) !== (field === toggled)).map(({ name }) => name));
  return (
    <section class="stack titled">
      <h3>Proposed fields</h3>
      <Table
        rows={fields}
        columns={[
          {
            heading: "Key",
            cell: (field) => (
              <input
                type="checkbox"
                aria-label={`${field.name} is part of the key`}
                checked={Boolean(field.key)}
                onChange={() => toggle(field)}
              />
            ),
          },
          { heading: "Field", cell: ({ name }) => name },
          { heading: "Type", cell: (field) => <FieldType {...field} /> },
          { heading: "Label", wraps: true, optional: true, cell: ({ label }) => label },
        ]}
      />
      {!fields.some(({ key }) => key) && (
        <small>Without a key its changes cannot be found, so it serves only full requests.</small>
      )}
    </section>
  );
}
