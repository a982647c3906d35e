-- The logging tables that were installed in source databases. A row outlives its DataSource until the table is gone too.
create table trigger_logs (
  name text primary key,
  datasource text not null,
  subject text not null,
  connection text not null,
  unique (datasource, subject)
);
