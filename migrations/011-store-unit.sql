-- Stores a unit and gives its compressed size, which the inserting statement itself cannot see.
-- Its plans are kept, so one that was made for an empty table must suit a full one.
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
