export interface PushSource {
  kind: "push";
}

/** Where a DataSource's rows come from. */
export type Source = PushSource;
