import type { FileOptions } from "./file-options.ts";

export interface PushSource {
  kind: "push";
}

export interface FileSource extends FileOptions {
  kind: "file";
  /** An upload, or a name or pattern in the files folder. */
  file: string;
  /** The file has all rows there are, so one that is missing is deleted. */
  snapshot?: boolean;
}

/** Where a DataSource's rows come from. */
export type Source = PushSource | FileSource;
