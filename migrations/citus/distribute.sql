-- Runs after the migrations at every start on a Citus coordinator, so each statement here can be repeated.
-- The large tables go to the workers by DataSource. All other tables stay on the coordinator.

-- Citus has no snapshot across nodes, and a worker commits a moment after the coordinator. So each queue's head is
-- copied to the worker that has its state and units, in the same commit. Snapshots read the copy, and writers lock it.
create table if not exists heads (datasource_id integer primary key, head jsonb not null) with (fillfactor = 20);

-- Citus does not see writes to ordinary tables, and would commit a single worker apart from them. Deleting from a
-- coordinator's table that it does manage makes it commit both together, in two phases. This one never has a row.
create table if not exists two_phase_commit (id integer primary key);

create or replace function copy_head() returns trigger language plpgsql as $$ begin
  if tg_op = 'DELETE' then
    delete from odp.two_phase_commit;
    delete from odp.heads where datasource_id = old.datasource_id;
  elsif tg_op = 'INSERT' then
    delete from odp.two_phase_commit;
    insert into odp.heads values (new.datasource_id, new.head);
  else
    update odp.heads set head = new.head where datasource_id = new.datasource_id;
  end if;
  return null;
end $$;

create or replace function stored_head(source integer) returns jsonb language plpgsql stable as $$ begin
  -- A share lock, as writers take it: if the shard moved in mid-snapshot, the rest would be read from a later one.
  perform lock_shard_metadata(5, array[get_shard_id_for_distribution_column('odp.heads', source)]);
  return (select head from odp.heads where datasource_id = source);
end $$;

create or replace function lock_queue(wanted integer) returns table (head jsonb, tail jsonb, last_tsn bigint, version integer)
language plpgsql set enable_seqscan = off set citus.propagate_set_commands = 'local' as $$ begin
  return query
  select queue.head, queue.tail, queue.last_tsn, source.version
  from odp.queues as queue join odp.datasources as source on source.id = queue.datasource_id
  where queue.datasource_id = wanted for no key update;
  delete from odp.two_phase_commit;
  -- This waits until the worker has finished the commit before, also if a crash came between its two phases.
  execute format('set local lock_timeout = %L', current_setting('lock_timeout'));
  perform from odp.heads where datasource_id = wanted for no key update;
end $$;

-- Citus needs the DataSource's id to find the worker, so it cannot use a plan that was made without it.
alter function look_up_lines reset plan_cache_mode;
alter function commit_changes reset plan_cache_mode;
alter function write_changes reset plan_cache_mode set citus.propagate_set_commands = 'local';

do $$
declare
  large text;
begin
  if exists (select from pg_dist_partition where logicalrelid = 'odp.heads'::regclass) then return; end if;
  lock table odp.queues;
  delete from odp.heads;
  insert into odp.heads select datasource_id, head from odp.queues;
  create or replace trigger copy_head after insert or delete or update of head on odp.queues
    for each row execute function odp.copy_head();

  perform citus_add_local_table_to_metadata('odp.two_phase_commit');
  perform create_distributed_table('odp.heads', 'datasource_id', colocate_with => 'none');
  foreach large in array array['odp.state', 'odp.units', 'odp.waiting_postings', 'odp.extracted_rows'] loop
    perform create_distributed_table(large, 'datasource_id', colocate_with => 'odp.heads');
    perform truncate_local_data_after_distributing_table(large);
  end loop;
end $$;
