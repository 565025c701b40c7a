-- Gold. Each day's rows are stored in data/gold/<YYYY-MM-DD>/data.parquet; a day with no sales has none.
create table daily_gmv (
    date date not null, -- the release date of the purchases, in UTC
    subsidiary varchar not null, -- lower case; 'unknown' until a purchase's subsidiary arrives
    gmv decimal(18, 2) not null,
    primary key (date, subsidiary)
);
