-- Users' text is kept as json, never jsonb, which cannot hold a NUL character.

create table datasources (
  id integer generated always as identity primary key,
  name text collate "C" not null unique,
  version integer not null,
  definition json not null,
  layout text[] not null
);

-- Locking a row here is what orders a queue. Head and tail are pointers: positions with running totals.
create table queues (
  datasource_id integer primary key references datasources on delete cascade,
  head jsonb not null,
  tail jsonb not null,
  last_tsn bigint not null
) with (fillfactor = 20);

-- The two large tables have no foreign keys, whose checks would cost more than the insert.
create table state (
  datasource_id integer not null,
  key text collate "C" not null,
  line text not null,
  primary key (datasource_id, key)
) with (fillfactor = 90);

create table units (
  datasource_id integer not null,
  -- Zero for the queue itself, else the id of the request or hold that owns the snapshot.
  snapshot_id bigint not null,
  -- The position after the unit's last change.
  end_position bigint not null,
  tsn bigint not null,
  changes integer not null,
  updates integer not null,
  deletes integer not null,
  bytes integer not null,
  version integer not null,
  data text not null,
  primary key (datasource_id, snapshot_id, end_position)
);

create index snapshot_starts on units (datasource_id, snapshot_id) where snapshot_id > 0 and end_position = changes;

do $$ begin
  alter table units alter column data set compression lz4;
exception when feature_not_supported then null;
end $$;

create table subscriptions (
  id bigint generated always as identity primary key,
  datasource_id integer not null references datasources on delete cascade,
  subscriber_type text not null,
  subscriber text not null,
  process text not null,
  owner text not null,
  filter json,
  fields text[],
  relevance text not null,
  initialized boolean not null,
  pointer jsonb not null,
  -- The last confirmed init, or delta with rows. Only empty deltas lie between it and the pointer.
  last_request_id bigint,
  created_at timestamptz not null,
  confirmed_at timestamptz,
  unique (datasource_id, subscriber_type, subscriber, process)
) with (fillfactor = 50);

create table requests (
  id bigint generated always as identity primary key,
  datasource_id integer not null references datasources on delete cascade,
  subscription_id bigint references subscriptions on delete cascade,
  previous_id bigint,
  owner text not null,
  mode text not null,
  status text not null,
  tsn bigint not null,
  fields text[] not null,
  filter json,
  package_size integer not null,
  has_snapshot boolean not null,
  from_pointer jsonb not null,
  to_pointer jsonb not null,
  holds_from bigint,
  changes bigint not null default 0,
  rows bigint not null default 0,
  bytes bigint not null default 0,
  compressed_bytes bigint not null default 0,
  -- Offsets of the changes that were sent.
  fetched int8multirange not null default '{}',
  holder text,
  lease_until timestamptz,
  heartbeat_at timestamptz not null default clock_timestamp(),
  progress bigint not null default 0,
  log json not null default '[]',
  details json not null default '{}',
  error json,
  created_at timestamptz not null,
  touched_at timestamptz not null,
  confirmed_at timestamptz
);

create unique index one_open_request on requests (subscription_id) where status in ('running', 'ready');
create index requests_by_datasource on requests (datasource_id, id);
create index requests_by_subscription on requests (subscription_id, id);
create index requests_by_status on requests (status, id);
create index requests_in_recovery on requests (datasource_id, confirmed_at)
  where status = 'confirmed' and holds_from is not null;

-- Holds other than subscriptions and requests. A snapshot of the same id is kept as long as the row.
create table holds (
  -- Requests own snapshots by their ids too, so these start where those never reach.
  id bigint generated always as identity (start with 1000000000000000) primary key,
  datasource_id integer not null references datasources on delete cascade,
  name text not null,
  position bigint not null,
  expires_at timestamptz not null
);

create index holds_by_datasource on holds (datasource_id);

create table idempotency_keys (
  datasource_id integer not null references datasources on delete cascade,
  owner text not null,
  key text collate "C" not null,
  body_hash text not null,
  result json not null,
  created_at timestamptz not null,
  primary key (datasource_id, owner, key)
);

create index idempotency_keys_by_age on idempotency_keys (created_at);

create table settings (
  name text primary key,
  value json not null
);

create table scheduled_jobs (
  name text primary key,
  schedule text not null,
  due_at timestamptz,
  heartbeat_at timestamptz
);

create table reorganizations (
  id bigint generated always as identity primary key,
  started_at timestamptz not null,
  report json not null
);
