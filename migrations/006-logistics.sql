-- The rows are the snapshot of the hold, so whatever ends the hold empties the setup table.
create table setup_tables (
  datasource_id integer primary key,
  hold_id bigint not null unique references holds on delete cascade,
  filter json,
  pointer jsonb not null,
  rows bigint not null,
  filled_at timestamptz not null
);

alter table queues
  add column waiting_postings bigint not null default 0,
  add column last_posting bigint not null default 0;

-- Ids are given under the queue's lock, so their order is commit order. As a large table it has no foreign key.
create table waiting_postings (
  id bigint not null,
  tsn bigint not null,
  datasource_id integer not null,
  subarea smallint not null,
  action text not null,
  key text not null,
  line text not null,
  -- A mass job picks its subareas out of this index. One that led with the subarea would send it to a new page for each row.
  primary key (datasource_id, id, subarea)
);

create table collective_runs (
  id bigint generated always as identity primary key,
  datasource_id integer not null references datasources on delete cascade,
  report json not null
);

create index collective_runs_by_datasource on collective_runs (datasource_id, id);

create table interval_variants (
  name text collate "C" primary key,
  intervals integer not null,
  interval_length integer not null
);

-- Each instance writes its row anew every second, so there is nothing to recover after a crash.
create unlogged table instances (
  id uuid primary key,
  name text not null,
  started_at timestamptz not null,
  heartbeat_at timestamptz not null
);

create table mass_runs (
  id bigint generated always as identity primary key,
  datasource_id integer not null references datasources on delete cascade,
  date_id text not null,
  identification text not null,
  variant text not null,
  jobs integer not null,
  instances text[],
  status text not null,
  error json,
  start_at timestamptz not null,
  started_at timestamptz,
  finished_at timestamptz,
  log_expiry text not null,
  log_expires_at timestamptz not null,
  unique (datasource_id, date_id, identification)
);

create index open_mass_runs on mass_runs (id) where status in ('scheduled', 'running');

create table mass_intervals (
  run_id bigint not null references mass_runs on delete cascade,
  number integer not null,
  first_subarea integer not null,
  last_subarea integer not null,
  status text not null default 'free',
  job integer,
  postings bigint not null default 0,
  primary key (run_id, number)
);

create table mass_jobs (
  run_id bigint not null references mass_runs on delete cascade,
  number integer not null,
  status text not null default 'waiting',
  -- The lease: each transaction of the job checks that this is still its instance.
  instance_id uuid,
  instance text,
  primary key (run_id, number)
);

create table mass_log (
  run_id bigint not null references mass_runs on delete cascade,
  id bigint generated always as identity,
  at timestamptz not null,
  level text not null,
  job integer,
  message text not null,
  primary key (run_id, id)
);
