-- A store keeps the format of the release that created it, so that a later release knows what to migrate.
insert into facts (topic, key, value)
values ('format', 'state', :format)
on conflict do nothing;
