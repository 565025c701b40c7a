-- Works the figures out the other way round, as all that was released less what does not count,
-- and compares them with `daily_gmv` on each of `tied_days`, to the cent.
with released as (
    select
        release_date as date,
        subsidiary,
        sum(purchase_total_value) as total,
        sum(case when purchase_status = 'CANCELADA' then purchase_total_value else 0 end) as cancelled,
        sum(case when purchase_status = 'REEMBOLSADA' then purchase_total_value else 0 end) as refunded
    from purchase_clean
    where release_date in (select date from tied_days)
    group by release_date, subsidiary
),

expected as (
    select date, subsidiary, total - cancelled - case when rules.refunds = 'exclude' then refunded else 0 end as gmv
    from released cross join rules
)

select date, subsidiary, daily_gmv.gmv as gold, expected.gmv as silver
from expected full join daily_gmv using (date, subsidiary)
where coalesce(daily_gmv.gmv, 0) <> coalesce(expected.gmv, 0);
