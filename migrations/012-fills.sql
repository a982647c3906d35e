-- By field, the value in lines that are older than the field, where that is no longer the field's initial value.
alter table odp.datasources add fills jsonb not null default '{}';
