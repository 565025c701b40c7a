-- The left join keeps the revenue of a store that has no region yet.
select
    revenue.date,
    coalesce(stores.region, 'unknown') as region,
    sum(revenue.gross) as gross
from {{ source('platform', 'daily_revenue') }} as revenue
left join {{ source('platform', 'stores') }} as stores on stores.store = revenue.store
group by 1, 2
