import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DataSource, Posted } from "../../client/client.ts";
import { count, counted, size } from "../../model/amounts.ts";
import { Action } from "../parts/action.tsx";
import { Labelled } from "../parts/inputs.tsx";

const jsonTypes: Record<string, string> = {
  json: "application/json",
  ndjson: "application/x-ndjson",
  jsonl: "application/x-ndjson",
};

export function Upload({ datasource: { name, source } }: { datasource: DataSource }): VNode {
  const [file, setFile] = useState<File>();
  const reads = source.kind === "file" ? source.file : undefined;
  if (reads && /[/*?]/.test(reads)) {
    return (
      <p class="panel">
        It reads <code>{reads}</code> from the service's files folder, where no upload can go.
      </p>
    );
  }
  return (
    <div class="panel stack">
      <p>
        {reads ? (
          <>
            The file replaces the upload <code>{reads}</code>, and the next request reads it.
          </>
        ) : (
          "Each row of the file is posted as a change. If one is wrong, none is stored."
        )}
      </p>
      <Labelled
        label="File"
        hint={`Delimited text, an SAP GUI export${reads ? " or xlsx" : ", xlsx, JSON or NDJSON"}.`}
      >
        <input type="file" onChange={(event) => setFile(event.currentTarget.files?.[0])} />
      </Labelled>
      <div>{reads ? <Replace file={file} upload={reads} /> : <Post file={file} datasource={name} />}</div>
    </div>
  );
}

function Replace({ file, upload }: { file: File | undefined; upload: string }): VNode {
  return (
    <Action
      label="Upload"
      title={`Replace ${upload}?`}
      confirm="Upload"
      disabled={!file}
      call={(client) => client.files.upload(upload, file!)}
      done={({ datasources }) => `Uploaded ${upload} for ${datasources.join(", ")}.`}
    >
      <p>
        Every DataSource that reads {upload} gets the rows of {file?.name} ({size(file?.size ?? 0)}).
      </p>
    </Action>
  );
}

function Post({ file, datasource }: { file: File | undefined; datasource: string }): VNode {
  const contentType = jsonTypes[file?.name.toLowerCase().split(".").at(-1) ?? ""] ?? "application/octet-stream";
  return (
    <Action
      label="Post"
      title={`Post to ${datasource}?`}
      confirm="Post"
      disabled={!file}
      call={(client) => client.changes.postFile(datasource, { body: file!, contentType })}
      done={spellPosted}
    >
      <p>
        The rows of {file?.name} ({size(file?.size ?? 0)}) go to every subscriber.
      </p>
    </Action>
  );
}

function spellPosted(posted: Posted): string {
  if (posted.queued !== undefined) return `Queued ${counted(posted.queued, "posting")} for the next run.`;
  const kinds = ["created", "updated", "deleted", "unchanged"] as const;
  return `Posted: ${kinds.map((kind) => `${count(posted[kind])} ${kind}`).join(", ")}.`;
}
