-- A function keeps its plans, also behind PgBouncer, and planning is most of what a small commit costs Postgres.
-- Sequential scans are off because a plan that was made for an empty table must suit a full one.

-- Only locked rows are read here: anything else in the statement would be as it was before the wait.
create function lock_queue(wanted integer) returns table (head jsonb, tail jsonb, last_tsn bigint, version integer)
language plpgsql set enable_seqscan = off as $$ begin
  return query
  select queue.head, queue.tail, queue.last_tsn, source.version
  from odp.queues as queue join odp.datasources as source on source.id = queue.datasource_id
  where queue.datasource_id = wanted for no key update;
end $$;

-- Stores a unit and gives its compressed size, which the inserting statement itself cannot see.
create function store_unit(
  datasource_id integer, snapshot_id bigint, end_position bigint, tsn bigint,
  changes integer, updates integer, deletes integer, bytes integer, version integer, data text
) returns bigint language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
declare
  place tid;
begin
  insert into odp.units as unit (datasource_id, snapshot_id, end_position, tsn, changes, updates, deletes, bytes, version, data)
  values (datasource_id, snapshot_id, end_position, tsn, changes, updates, deletes, bytes, version, data)
  returning unit.ctid into place;
  return (select pg_column_size(unit.data) from odp.units as unit where unit.ctid = place);
end $$;
