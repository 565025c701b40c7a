-- The name is one that no source's table is likely to have, since the warehouse may be in the same database.
create table if not exists platform_assets_state (
    topic text not null,
    key text collate "C" not null,
    value text not null, -- JSON
    primary key (topic, key)
);
