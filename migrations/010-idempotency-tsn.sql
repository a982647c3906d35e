-- Ties a key to the postings of its post, for as long as they wait.
alter table idempotency_keys add column tsn bigint not null default 0;
