-- A store keeps the format of the release that created it, so that a later release knows what to migrate.
insert into facts (topic, key, value)
values ('format', 'state', ?)
on conflict do nothing;
