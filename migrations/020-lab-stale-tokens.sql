-- What DeltaLinksOf goes on listing after a terminate, under the fault stale-delta-links.
create table lab_stale_tokens (
  fault_id bigint not null references lab_faults on delete cascade,
  datasource text not null,
  "user" text not null,
  tsn bigint not null,
  is_init boolean not null,
  created_at timestamptz not null,
  listed_until timestamptz not null
);
