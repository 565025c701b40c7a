create table purchase_extra_info (
    purchase_id bigint not null,
    purchase_partition bigint not null,
    subsidiary varchar not null,
    transaction_datetime timestamp not null,
    transaction_date date not null,
    _deleted boolean, -- only in files loaded while the feed declared `deleted`
    _line bigint not null,
    _load_id bigint not null
);
