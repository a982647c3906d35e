-- One row for each connection that is captured from its log. It outlives the last DataSource until the slot is gone too.
create table log_captures (
  connection text primary key,
  -- The name of the slot, and of the publications. It is random, as other services may capture the same database.
  slot text not null,
  lease bigint not null default 0,
  -- Null while no instance captures.
  heartbeat_at timestamptz,
  -- Every transaction before this position is in the queues. Null until there is a slot.
  position bigint,
  -- When the source's server had started, as it was last seen.
  source_started_at text,
  -- A request takes the next number in "asked", and waits until the capture has caught up and answered it.
  asked bigint not null default 0,
  answered bigint not null default 0,
  error json,
  -- The commit time of the oldest transaction that is not stored yet.
  behind_since timestamptz,
  held_back_bytes bigint not null default 0
) with (fillfactor = 20);

-- One row for each log source that was read, or failed to be.
create table log_tables (
  datasource_id integer primary key references datasources on delete cascade,
  -- The table and its definition as they were last compared. Null if changes from the log were left out since.
  fingerprint text,
  columns json not null,
  coverage text not null,
  -- Postgres's counts of the writes that the log does not show, at the last comparison.
  writes text not null,
  compared_at timestamptz,
  failed boolean not null,
  -- The last number in log_captures.asked whose request wants a comparison.
  asked bigint not null default 0
);

create table replications (
  name text primary key,
  settings json not null,
  deleting boolean not null default false,
  -- When an instance last set out to look for new tables, and why it could not.
  checked_at timestamptz not null,
  error text
);

-- A row reserves the DataSource's name, so it is there before the DataSource is.
create table replicated_tables (
  replication text not null references replications on delete cascade,
  schema text not null,
  name text not null,
  datasource text not null unique,
  -- Its columns, in the order of the index.
  primary_key text[] not null,
  dropped boolean not null default false,
  -- Why the DataSource could not be defined.
  error text,
  primary key (replication, schema, name)
);
