-- The write path's statements. A function keeps its plans, also behind PgBouncer, and planning is most of what a small
-- commit costs Postgres. Sequential scans are off because a plan that was made for an empty table must suit a full one.
-- Each statement on a large table names one DataSource and no other table, so that Citus can hand it to one worker.

drop function store_unit;

-- The head that belongs to the state, as the caller's snapshot sees both.
create function stored_head(source integer) returns jsonb language plpgsql stable set enable_seqscan = off as $$ begin
  return (select head from odp.queues where datasource_id = source);
end $$;

-- Whether anybody will read the queue. Ask under its lock: a hold that is not seen then starts its snapshot afterwards.
create function is_held(source integer, at timestamptz) returns boolean language plpgsql set enable_seqscan = off as $$ begin
  return exists (select from odp.subscriptions where datasource_id = source)
      or exists (select from odp.holds where datasource_id = source and expires_at > at);
end $$;

-- The stored lines of the keys that have one, each behind its key's place in the array. Null if they weigh too much.
create function look_up_lines(source integer, keys text[], most_bytes bigint, out bytes bigint, out lines text)
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$ begin
  -- New keys often lie beyond all stored ones, as document numbers do, and then one lookup stands for all.
  if cardinality(keys) > 1 and not exists (
    select from odp.state where datasource_id = source and key >= (select min(wanted collate "C") from unnest(keys) as wanted)
  ) then return; end if;
  -- A subquery for each key is planned as an index lookup, whatever the statistics say about a table being loaded.
  -- "offset 0" keeps it from running twice. A long line's length is known without fetching the line.
  select max(total), string_agg(place || E'\n' || line, E'\n') filter (where total <= most_bytes) into bytes, lines
  from (
    select place, line, sum(octet_length(line)) over () as total
    from (
      select place, (select line from odp.state where datasource_id = source and key = wanted collate "C")
      from unnest(keys) with ordinality as given (wanted, place) offset 0
    ) as looked_up
    where line is not null
  ) as weighed;
end $$;

-- Changes the state and appends units behind `head`, under the queue's lock. Gives the head after them.
-- `counts` has three numbers for each unit: its changes, and the updates and deletes among them.
create function write_changes(
  source integer, source_version integer, commit_tsn bigint, head jsonb,
  new_keys text[], new_lines text[], changed_keys text[], changed_lines text[], deleted_keys text[],
  units text[], counts integer[]
) returns jsonb language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
  last_position bigint := head->'position';
  all_updates bigint := head->'updates';
  all_bytes bigint := head->'bytes';
  all_compressed bigint := head->'compressedBytes';
  unit_count integer := coalesce(cardinality(units), 0);
  places tid[];
begin
  if new_keys is not null then
    insert into odp.state select source, unnest(new_keys), unnest(new_lines);
  end if;
  if changed_keys is not null then
    insert into odp.state select source, unnest(changed_keys), unnest(changed_lines)
    on conflict (datasource_id, key) do update set line = excluded.line;
  end if;
  if deleted_keys is not null then
    select array_agg((select ctid from odp.state where datasource_id = source and key = gone collate "C"))
    into places from unnest(deleted_keys) as gone;
    -- Otherwise the planner may walk the DataSource's whole part of the index.
    set local enable_indexscan = off;
    set local enable_bitmapscan = off;
    delete from odp.state where datasource_id = source and ctid = any(places);
    set local enable_indexscan = on;
    set local enable_bitmapscan = on;
  end if;

  for unit in 1..unit_count loop
    last_position := last_position + counts[unit * 3 - 2];
    all_updates := all_updates + counts[unit * 3 - 1];
    all_bytes := all_bytes + octet_length(units[unit]);
    insert into odp.units (datasource_id, snapshot_id, end_position, tsn, changes, updates, deletes, bytes, version, data)
    values (source, 0, last_position, commit_tsn, counts[unit * 3 - 2], counts[unit * 3 - 1], counts[unit * 3],
            octet_length(units[unit]), source_version, units[unit]);
    -- The inserting statement cannot see how far the unit was compressed.
    all_compressed := all_compressed + (
      select pg_column_size(data) from odp.units where datasource_id = source and snapshot_id = 0 and end_position = last_position);
  end loop;
  return jsonb_build_object(
    'position', last_position, 'tsn', commit_tsn, 'units', (head->'units')::bigint + unit_count,
    'updates', all_updates, 'bytes', all_bytes, 'compressedBytes', all_compressed);
end $$;

-- Ends a write: stores the head, and tells other instances if the queue has grown beyond `old_position`.
create function move_head(source integer, old_position bigint, new_head jsonb) returns jsonb
language plpgsql set enable_seqscan = off as $$ begin
  update odp.queues set head = new_head, last_tsn = (new_head->'tsn')::bigint where datasource_id = source;
  if (new_head->'position')::bigint > old_position then
    perform pg_notify('odp_queue_growth', source || ' ' || (new_head->>'position'));
  end if;
  return new_head;
end $$;

-- Locks a queue for a write that was prepared without the lock, and stores its idempotency keys.
-- It gives no row, and stores nothing, unless all that the write assumed still holds.
create function lock_queue_if(
  source integer, source_version integer, commit_tsn bigint,
  head_tsn bigint, absent_keys text[], unused_keys json
) returns setof jsonb language plpgsql rows 1
set enable_seqscan = off set plan_cache_mode = force_generic_plan set lock_timeout = '200ms' as $$
declare
  queue record;
begin
  -- At a stricter level the checks would not see what was committed during the wait for the lock.
  if current_setting('transaction_isolation') <> 'read committed' then return; end if;
  select * into queue from odp.lock_queue(source);
  if not found or queue.version <> source_version or queue.last_tsn >= commit_tsn
    or (queue.head->'tsn')::bigint <> head_tsn then return; end if;
  if absent_keys is not null then
    if (odp.look_up_lines(source, absent_keys, 0)).bytes is not null then return; end if;
  end if;
  if unused_keys is not null then
    if exists (
      select from json_to_recordset(unused_keys) as given (owner text, key text), lateral (
        select from odp.idempotency_keys
        where datasource_id = source and owner = given.owner and key = given.key collate "C" limit 1) as used
    ) then return; end if;
    insert into odp.idempotency_keys select * from json_populate_recordset(null::odp.idempotency_keys, unused_keys);
  end if;
  return next queue.head;
end $$;
