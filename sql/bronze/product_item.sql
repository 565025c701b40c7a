create table product_item (
    prod_item_id bigint not null,
    prod_item_partition bigint not null,
    product_id bigint not null,
    item_quantity bigint not null,
    purchase_value decimal(18, 2) not null, -- the price of one
    transaction_datetime timestamp not null,
    transaction_date date not null,
    _deleted boolean, -- only in files loaded while the feed declared `deleted`
    _line bigint not null,
    _load_id bigint not null
);
