-- When the source was last read as a whole. Null makes the next extraction compare.
alter table extractions add compared_at timestamptz;

-- When a definition or an extraction last set out to install the log. Null marks a log that 0.1.0 installed.
alter table trigger_logs add claimed_at timestamptz;

-- The sources whose last extraction failed.
create table source_failures (
  datasource_id integer primary key references datasources on delete cascade,
  -- The first and the last of the failures in a row.
  since timestamptz not null,
  at timestamptz not null,
  error json not null
);

-- The DataSources whose fields were proposed, and so follow the columns of their source.
create table followed_sources (
  datasource_id integer primary key references datasources on delete cascade,
  -- The columns as they were last seen, by which a renamed one is told from a new one.
  columns json
);
