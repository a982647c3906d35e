create table users (
  name text collate "C" primary key,
  password_hash text not null,
  roles text[] not null,
  -- Name patterns. Null stands for every DataSource.
  datasources text[],
  changed_at timestamptz not null
);
