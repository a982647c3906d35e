-- Tables are read in chunks beside the log, so each has a state that says how far its read has come.
alter table log_tables
  add column state json,
  -- The table and its fields as they were last described. Null before the first description.
  add column shape json,
  -- The row of pg_publication_rel that has published the table without a break.
  add column membership text not null default '',
  add column rows_read bigint not null default 0,
  -- The last number in "asked" for which the table was compared, or tried again.
  add column answered bigint not null default 0,
  -- Since when the queue lacks changes of this table, beyond those that the whole capture has yet to store.
  add column behind_since timestamptz,
  add column waiting_for text;

-- A fingerprint cannot be checked against a shape, so each table is compared once. Its changes in the log still count.
update log_tables set
  state = case
    when failed then '{"name": "failed"}'
    when fingerprint is null then '{"name": "preparing"}'
    else '{"name": "reading", "steps": [{"do": "scan", "after": null}, {"do": "sweep", "after": null}, {"do": "reread"}]}'
  end::json,
  shape = json_build_object(
    'structure', '', 'storage', '', 'files', '', 'definition', '', 'position', 0, 'fields', '{}'::json, 'older', '[]'::json,
    'columns', columns, 'lastNumber', coalesce((columns -> -1 ->> 'number')::integer, 0)),
  membership = split_part(coalesce(fingerprint, ''), ' ', 3),
  answered = asked,
  behind_since = now();

alter table log_tables alter column state set not null, drop column fingerprint, drop column columns, drop column failed;

alter table log_captures
  alter column held_back_bytes drop not null,
  alter column held_back_bytes drop default,
  add column waiting_for text;

-- Rows that must be read by their key, since an update in the log lacked values that the state could not supply.
create table log_rereads (
  datasource_id integer not null,
  key text collate "C" not null,
  -- The values of the table's unique index, as in a line.
  source_key text not null,
  primary key (datasource_id, key)
);

-- What a read under one snapshot has met so far. For a table without a key, "key" is the digest of a row.
create table log_counts (
  datasource_id integer not null,
  pass bigint not null,
  key text collate "C" not null,
  copies integer not null,
  -- The token of the last snapshot that did not show a change of it, and the copies that such changes have added.
  snapshot bigint,
  newer_copies integer not null,
  primary key (datasource_id, pass, key)
);

-- The chunks that such a read has counted. They let it go on under another snapshot.
create table log_chunks (
  datasource_id integer not null,
  pass bigint not null,
  number integer not null,
  -- The places that it covers. Null for a foreign table.
  pages json,
  -- A line for each row: its version, a tab, and the key that it is counted under.
  rows text not null,
  primary key (datasource_id, pass, number)
);
-- Digests do not compress.
alter table log_chunks alter column rows set storage external;

-- The keys whose stored rows the log has replaced or removed during such a read.
create table log_overtaken (
  datasource_id integer not null,
  pass bigint not null,
  key text collate "C" not null,
  primary key (datasource_id, pass, key)
);
