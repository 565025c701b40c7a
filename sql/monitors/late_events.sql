-- Of the purchases whose release first became known in the week to $day: how many days after it that was.
-- A later refund or correction is not lateness, so only each purchase's first event with a release date counts.
with first_known as (
    select min(transaction_datetime)::date as arrived, arg_min(release_date, transaction_datetime) as released
    from feed
    where release_date is not null
    group by purchase_id
)

select
    count(*) as purchases,
    count(*) filter (arrived - released > $late_days) as late,
    quantile_disc(arrived - released, 0.5) as median_days,
    max(arrived - released) as most_days
from first_known
where arrived between $day - 6 and $day;
