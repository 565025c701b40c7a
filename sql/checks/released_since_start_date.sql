-- No partition exists for these days. `figures` is gold/daily_gmv.sql.
select date, subsidiary, gmv, purchases
from figures cross join rules
where date < rules.start_date;
