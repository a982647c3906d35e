import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DataSource } from "../../client/client.ts";
import { FileInput } from "./chosen-file.tsx";
import { PostFile } from "./post-file.tsx";
import { ReplaceUpload } from "./replace-upload.tsx";

export function UploadView({ datasource }: { datasource: DataSource }): VNode {
  const [file, setFile] = useState<File>();
  const { source } = datasource;
  if (source.kind === "file" && /[/*?]/.test(source.file)) {
    return (
      <p class="panel">
        It reads <code>{source.file}</code> from the service's files folder, where no upload can go.
      </p>
    );
  }
  return (
    <div class="panel stack">
      <p>
        {source.kind === "file" ? (
          <>
            The file replaces the upload <code>{source.file}</code>, and the next request reads it.
          </>
        ) : (
          "Each row of the file is posted as a change. If one is wrong, none is stored."
        )}{" "}
        You see what it would do first.
      </p>
      <FileInput
        hint={`Delimited text, an SAP GUI export${source.kind === "file" ? " or xlsx" : ", xlsx, JSON or NDJSON"}.`}
        onChange={setFile}
      />
      <div>
        {source.kind === "file" ? (
          <ReplaceUpload file={file} datasource={datasource} source={source} />
        ) : (
          <PostFile file={file} datasource={datasource} />
        )}
      </div>
    </div>
  );
}
