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
  perform from odp.subscriptions where datasource_id = source limit 1;
  if not found then perform from odp.holds where datasource_id = source and expires_at > at limit 1; end if;
  return found;
end $$;

-- The stored lines of the keys that have one, each behind its key's place in the array. Null if they weigh too much.
-- For several keys it also tells whether the DataSource has no state at all.
create function look_up_lines(
  source integer, keys text[], most_bytes bigint, out bytes bigint, out lines text, out is_empty boolean
) language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
  last_key text;
begin
  -- New keys often lie beyond all stored ones, as document numbers do, and then one lookup stands for all.
  if cardinality(keys) > 1 then
    select key into last_key from odp.state where datasource_id = source order by key desc limit 1;
    is_empty := not found;
    if is_empty or last_key collate "C" < all(keys) then return; end if;
  end if;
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

-- Changes the state and appends units behind `old_head`, under the queue's lock. Gives the head after them.
-- A transaction's last call stores that head. It alone has a `start_position`: where the transaction found the queue.
-- `counts` has three numbers for each unit: its changes, and the updates and deletes among them.
create function write_changes(
  source integer, source_version integer, commit_tsn bigint, old_head jsonb, start_position bigint,
  new_keys text[], new_lines text[], changed_keys text[], changed_lines text[], deleted_keys text[],
  units text[], counts integer[]
) returns jsonb language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
  last_position bigint := old_head->'position';
  all_updates bigint := old_head->'updates';
  all_bytes bigint := old_head->'bytes';
  all_compressed bigint := old_head->'compressedBytes';
  unit_count integer := coalesce(cardinality(units), 0);
  places tid[];
  new_head jsonb;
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
    -- A small unit is stored as it is, behind a header. How far a larger one was compressed shows only afterwards.
    if octet_length(units[unit]) between 127 and 1000 then
      all_compressed := all_compressed + 4 + octet_length(units[unit]);
    else
      all_compressed := all_compressed + (
        select pg_column_size(data) from odp.units where datasource_id = source and snapshot_id = 0 and end_position = last_position);
    end if;
  end loop;

  new_head := jsonb_build_object(
    'position', last_position, 'tsn', commit_tsn, 'units', (old_head->'units')::bigint + unit_count,
    'updates', all_updates, 'bytes', all_bytes, 'compressedBytes', all_compressed);
  if start_position is not null then
    update odp.queues set head = new_head, last_tsn = commit_tsn where datasource_id = source;
  end if;
  if last_position > start_position then
    perform pg_notify('odp_queue_growth', source || ' ' || last_position);
  end if;
  return new_head;
end $$;

-- A whole commit of changes that were worked out without the lock. It gives the queue's new position, or null if
-- anything that they assume no longer holds: the version is current, the TSN is new, the state is that of `head_tsn`,
-- no key of `absent_keys` is stored, and no idempotency key of `unused_keys` is used.
-- With `held_at`, in milliseconds, the units are stored only if the queue is held at that time.
create function commit_changes(
  source integer, source_version integer, commit_tsn bigint,
  held_at bigint, head_tsn bigint, absent_keys text[], unused_keys json,
  new_keys text[], new_lines text[], changed_keys text[], changed_lines text[], deleted_keys text[],
  units text[], counts integer[]
) returns bigint language plpgsql
set enable_seqscan = off set plan_cache_mode = force_generic_plan set lock_timeout = '200ms' as $$
declare
  queue record;
begin
  -- At a stricter level the checks would not see what was committed during the wait for the lock.
  if current_setting('transaction_isolation') <> 'read committed' then return null; end if;
  select * into queue from odp.lock_queue(source);
  if not found or queue.version <> source_version or queue.last_tsn >= commit_tsn
    or (queue.head->'tsn')::bigint <> head_tsn then return null; end if;
  if cardinality(absent_keys) = 1 then
    perform from odp.state where datasource_id = source and key = absent_keys[1] collate "C";
    if found then return null; end if;
  elsif absent_keys is not null then
    if (odp.look_up_lines(source, absent_keys, 0)).bytes is not null then return null; end if;
  end if;
  if unused_keys is not null then
    perform from json_to_recordset(unused_keys) as given (owner text, key text)
    where (select true from odp.idempotency_keys where datasource_id = source and owner = given.owner and key = given.key collate "C");
    if found then return null; end if;
    insert into odp.idempotency_keys select * from json_populate_recordset(null::odp.idempotency_keys, unused_keys);
  end if;
  if held_at is not null and not odp.is_held(source, to_timestamp(held_at / 1000.0)) then units := null; end if;
  return odp.write_changes(
    source, source_version, commit_tsn, queue.head, (queue.head->'position')::bigint,
    new_keys, new_lines, changed_keys, changed_lines, deleted_keys, units, counts)->'position';
end $$;

-- The TSN of the first stored change after a position. As a function it can stand in a query on the small tables.
create function tsn_after(source integer, after bigint) returns bigint language plpgsql stable set enable_seqscan = off as $$ begin
  return (
    select tsn from odp.units where datasource_id = source and snapshot_id = 0 and end_position > after
    order by end_position limit 1);
end $$;
