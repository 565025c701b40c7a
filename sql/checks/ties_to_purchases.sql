-- The purchases that an explanation lists, `counted_purchases`, sum to `figures`, which is gold/daily_gmv.sql.
with listed as (
    select date, subsidiary, sum(amount) as amount from counted_purchases group by date, subsidiary
)

select date, subsidiary, figures.gmv as gold, listed.amount as purchases
from listed full join figures using (date, subsidiary)
where coalesce(figures.gmv, 0) <> coalesce(listed.amount, 0);
