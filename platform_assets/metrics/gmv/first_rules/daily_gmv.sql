-- A day's GMV is what was released on it and not cancelled. A refund was a sale, unless the settings say otherwise.
select
    release_date as date,
    subsidiary,
    sum(purchase_total_value) as gmv,
    count(*) as purchases
from purchase_clean cross join rules
where release_date is not null
    and purchase_status <> 'CANCELADA'
    and (purchase_status <> 'REEMBOLSADA' or rules.refunds = 'include')
group by release_date, subsidiary;
