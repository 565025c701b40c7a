create table if not exists facts (
    topic varchar(100) not null,
    key varchar(500) not null,
    value text not null, -- JSON
    primary key (topic, key)
);
