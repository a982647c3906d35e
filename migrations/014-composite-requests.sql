-- A composite request is the requests that share this id.
alter table requests add column composite_id bigint;
create index requests_by_composite on requests (composite_id, id) where composite_id is not null;

-- A restore takes a sequence back, and an id that a subscriber has stored would then name a second request. So whenever
-- this database may be a copy, ids jump to a value that the clock gives and that no earlier id can have reached.
create sequence request_ids;
select setval('request_ids', last_value, is_called) from requests_id_seq;

-- Where ids were last given out. A copy of the files, a point-in-time recovery and a failover all show as another
-- server start, a copy within the server as another database, and a restored dump as a row that was written anew.
create table request_id_origin (
  only_row boolean primary key default true check (only_row),
  server_started timestamptz not null default pg_postmaster_start_time(),
  database_id oid not null,
  written_by xid not null default pg_current_xact_id()::xid
);

-- Nothing tells whether an older database is a copy. A new one gets its row when the service first starts.
insert into request_id_origin (database_id)
select 0 where exists (select from datasources) or (select is_called from request_ids);

create function next_request_id() returns bigint language plpgsql as $$
declare
  here oid := (select oid from pg_database where datname = current_database());
begin
  update odp.request_id_origin set server_started = default, database_id = here, written_by = default
  where not (server_started = pg_postmaster_start_time() and database_id = here and written_by = xmin);
  if found then
    -- 100,000 ids a second are more than the service can use, and stay below the ids of holds for 300 years.
    perform setval('odp.request_ids', greatest(
      nextval('odp.request_ids'), (extract(epoch from clock_timestamp() - timestamptz '2026-01-01Z') * 100000)::bigint));
  end if;
  return nextval('odp.request_ids');
end $$;

alter table requests alter column id drop identity;
alter table requests alter column id set default next_request_id();
