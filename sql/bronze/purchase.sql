-- The purchase feed as bronze stores it. `_load_id` and `_line` say which file and line an event came from.
-- An event that deletes its purchase has only an id and an arrival for sure.
create table purchase (
    purchase_id bigint not null,
    buyer_id bigint not null,
    prod_item_id bigint not null,
    order_date date not null,
    release_date date, -- empty until the purchase is paid
    producer_id bigint not null,
    purchase_partition bigint not null,
    prod_item_partition bigint not null,
    purchase_total_value decimal(18, 2) not null,
    purchase_status varchar not null,
    transaction_datetime timestamp not null, -- when the event reached the lake, in UTC
    transaction_date date not null,
    event_sequence bigint, -- only in files loaded while gmv.sequence_column was set
    _deleted boolean, -- only in files loaded while the feed declared `deleted`
    _line bigint not null,
    _load_id bigint not null
);
