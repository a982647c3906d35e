alter table replications
  add column paused boolean not null default false,
  -- Its patterns that matched nothing when the source's tables were last listed.
  add column unmatched text[] not null default '{}';

-- The DataSources whose stored rows may still hold values of an excluded column, with the version that dropped its field.
create table purges (
  datasource_id integer primary key references datasources on delete cascade,
  version integer not null
);

-- The publication that the slot was made for, if that is one of the user's.
alter table log_captures add column publication text;

alter table log_tables
  -- How many comparisons were asked for, and how many of them had been when the last one began.
  add column audits integer not null default 0,
  add column audited integer not null default 0,
  -- The differences that all comparisons have found while the table was not in doubt.
  add column missed bigint not null default 0;

-- What the subscriber found when it last compared its rows with the source's.
alter table subscriptions add column verification json;
