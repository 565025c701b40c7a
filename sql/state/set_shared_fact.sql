insert into platform_assets_state (topic, key, value)
values (%s, %s, %s)
on conflict (topic, key) do update set value = excluded.value;
