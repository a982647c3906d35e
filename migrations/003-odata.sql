-- Where each DataSource is served over OData, in capitals. The key keeps two from claiming one address.
create table entity_sets (
  service text collate "C" not null,
  entity_set text collate "C" not null,
  datasource_id integer not null unique references datasources on delete cascade,
  defined_at timestamptz not null,
  primary key (service, entity_set)
);

-- A token names a request by its TSN.
create index requests_by_tsn on requests (datasource_id, tsn);
