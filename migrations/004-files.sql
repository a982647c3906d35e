-- A new upload under an old name gets a new id, so a reader never mixes the pieces of two.
create table uploads (
  id bigint generated always as identity primary key,
  name text collate "C" not null unique,
  bytes bigint not null,
  sha256 text not null,
  uploaded_at timestamptz not null
);

create table upload_pieces (
  upload_id bigint not null references uploads on delete cascade,
  number integer not null,
  content bytea not null,
  primary key (upload_id, number)
);

do $$ begin
  alter table upload_pieces alter column content set compression lz4;
exception when feature_not_supported then
  -- The other method would take longer than the upload itself.
  alter table upload_pieces alter column content set storage external;
end $$;
