-- A report now counts the rows of deleted snapshots, and names the subscriptions that the run expired.
update reorganizations set report = (report::jsonb || jsonb_build_object(
  'snapshotRows', 0,
  'expiredSubscriptions', '[]'::jsonb,
  'queues', (select coalesce(jsonb_agg(queue || '{"snapshotRows": 0}'), '[]') from jsonb_array_elements(report::jsonb->'queues') as queue)
))::json;
