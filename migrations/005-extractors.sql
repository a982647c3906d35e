-- A lease number is never used twice, even after its row was deleted.
create sequence extraction_leases;

-- One row for each pulled DataSource: who extracts now, and where the last extraction stopped.
create table extractions (
  datasource_id integer primary key references datasources on delete cascade,
  lease bigint not null,
  purpose text not null,
  -- Null while nobody holds the lease.
  heartbeat_at timestamptz,
  started_at timestamptz not null,
  -- The rest is written together with the rows.
  applied_lease bigint not null default 0,
  version integer,
  cursor json,
  details json not null default '{}'
) with (fillfactor = 20);

-- The rows without a key that the last extraction read, so that reading them again does not deliver them again.
create table extracted_rows (
  datasource_id integer not null,
  digest text collate "C" not null,
  -- Equal rows are counted: how many were delivered before this lease, and how many it has read.
  delivered integer not null,
  copies integer not null,
  lease bigint not null,
  primary key (datasource_id, digest)
);
