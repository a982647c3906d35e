-- A queue counts its requests, since a real-time subscriber makes too many to count on each look.
-- Requests also go by cascade, which only a trigger sees.
alter table queues add column requests bigint not null default 0;
update queues set requests = (select count(*) from requests where datasource_id = queues.datasource_id);

create function count_requests() returns trigger language plpgsql as $$ begin
  update odp.queues set requests = requests + case tg_op when 'INSERT' then tally.count else -tally.count end
  from (select datasource_id, count(*) from changed group by datasource_id) as tally
  where queues.datasource_id = tally.datasource_id;
  return null;
end $$;

create trigger count_new_requests after insert on requests
  referencing new table as changed for each statement execute function count_requests();
create trigger count_deleted_requests after delete on requests
  referencing old table as changed for each statement execute function count_requests();

drop index requests_in_recovery;
create index requests_in_recovery on requests (datasource_id, coalesce(subscription_id, 0), confirmed_at, holds_from)
  where status = 'confirmed' and holds_from is not null;

create index requests_by_owner on requests (owner, id);
create index requests_by_mode on requests (mode, id) where mode <> 'delta';
create index requests_by_rows on requests (rows, id);
create index requests_by_bytes on requests (bytes, id);

-- Where a queue's head and its subscribers stood. A sample holds until the next one, so an idle queue takes none.
create table queue_samples (
  datasource_id integer not null references datasources on delete cascade,
  at timestamptz not null,
  position bigint not null,
  -- Pending rows by subscription id.
  pending jsonb not null,
  primary key (datasource_id, at)
);
