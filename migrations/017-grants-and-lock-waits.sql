-- What an admin who is limited to some DataSources may name in a definition. Each holds name patterns.
alter table users
  add column connections text[] not null default '{}',
  add column modules text[] not null default '{}';

-- A transaction of the service shows which queues it holds by shared advisory locks. Queues share 64 of them, because
-- the lock table has no room for one each. The first key is "odpq" in ASCII.
create function queue_mark(source integer) returns integer language sql immutable return source % 64;

-- Locks queues in the given order, and waits only briefly for each. Later statements of the transaction wait as long
-- as the server's lock_timeout says, or else `default_limit`.
create function lock_queues(sources integer[], wait_ms integer, default_limit text)
returns table (id integer, head jsonb, tail jsonb, last_tsn bigint, version integer) language plpgsql as $$
declare
  later_limit text := coalesce(nullif(current_setting('lock_timeout'), '0'), default_limit);
  propagation text := current_setting('citus.propagate_set_commands', true);
begin
  perform set_config('lock_timeout', wait_ms::text, true);
  foreach id in array sources loop
    select * into head, tail, last_tsn, version from odp.lock_queue(id);
    continue when not found;
    perform pg_advisory_xact_lock_shared(1868853361, odp.queue_mark(id));
    return next;
  end loop;
  -- On Citus, lock_queue has passed the brief wait on to the workers.
  if propagation <> '' then perform set_config('citus.propagate_set_commands', 'local', true); end if;
  execute format('set local lock_timeout = %L', later_limit);
  if propagation <> '' then perform set_config('citus.propagate_set_commands', propagation, true); end if;
end $$;

-- The first of the queues that stays locked for `wait_ms` by something other than the service. Null if there is none.
create function blocked_queue(sources integer[], wait_ms integer) returns integer language plpgsql as $$
declare
  marks oid[] := array(
    select objid from pg_locks where locktype = 'advisory' and classid = 1868853361 and objsubid = 2
      and database = (select oid from pg_database where datname = current_database()));
  source integer;
begin
  perform set_config('lock_timeout', wait_ms::text, true);
  foreach source in array sources loop
    if odp.queue_mark(source) <> all(marks) then perform odp.lock_queue(source); end if;
  end loop;
  return null;
exception when lock_not_available then
  return source;
end $$;
