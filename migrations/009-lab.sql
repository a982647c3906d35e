-- Only an instance started with --lab touches these tables.

create table lab_faults (
  id bigint generated always as identity primary key,
  match json not null,
  effect json not null,
  -- Null is no limit.
  times integer,
  fired integer not null default 0
);

-- One row. Moves are counted, so that a slow read of it cannot undo a later one.
create table lab_clock (
  offset_seconds bigint not null,
  moves bigint not null
);

insert into lab_clock values (0, 0);

create table lab_generators (
  datasource_id integer primary key references datasources on delete cascade,
  recipe json not null,
  every_seconds integer not null,
  times integer,
  rounds integer not null,
  due_at timestamptz not null,
  error text
);

create table lab_journal (
  id bigint generated always as identity primary key,
  datasource text,
  "user" text,
  face text not null,
  mode text,
  page bigint,
  details json not null
);
