import type { VNode } from "preact";
import { Labelled } from "../parts/inputs.tsx";
import { UserError } from "../service/user-error.ts";

export function FileInput({ hint, onChange }: { hint: string; onChange(file: File | undefined): void }): VNode {
  return (
    <Labelled label="File" hint={hint}>
      <input
        type="file"
        // Otherwise the browser would see no change in choosing the same file again, after it was corrected.
        onClick={({ currentTarget }) => {
          currentTarget.value = "";
          onChange(undefined);
        }}
        onChange={(event) => onChange(event.currentTarget.files?.[0])}
      />
    </Labelled>
  );
}

/** A browser will not send a file that changed after it was chosen, and reports that as a failure of the network. */
export async function sending<Answer>(file: File, call: Promise<Answer>): Promise<Answer> {
  try {
    return await call;
  } catch (error) {
    if (
      await file
        .slice(0, 1)
        .arrayBuffer()
        .then(
          () => true,
          () => false,
        )
    )
      throw error;
    const message = `${file.name} was changed or moved after you chose it, so the browser cannot send it. Choose it again.`;
    throw new UserError("The file has changed", message);
  }
}
