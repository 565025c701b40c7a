-- The events of `feed` that arrived on $day, and on each of the eight same weekdays before it since the feed's first whole day.
with arrivals as (
    select transaction_datetime::date as day, count(*) as events from feed group by 1
)

select coalesce(events, 0) as events
from (select $day - 7 * weeks::int as day from range(9) as back (weeks)) as weekdays
left join arrivals using (day)
where day = $day or day > (select min(day) from arrivals)
order by day desc;
