alter table subscriptions
  -- Why its next request is a new init, until that is confirmed.
  add column init_reason text,
  -- What the subscriber has reported, until it confirms a request or takes the report back.
  add column failure json;

alter table replicated_tables
  -- By which the table is found again after a rename. Null until the source's tables are next listed.
  add column table_oid bigint,
  -- The names that it has had, the latest first, so that a target can find its copy.
  add column former_names jsonb not null default '[]';

-- By name, when a field was dropped, since the last init of all subscriptions.
alter table followed_sources add column dropped_fields jsonb not null default '{}';
