-- Every purchase event that the load log says was loaded stands behind exactly one silver row.
with counted as (
    select coalesce(sum(events), 0) as events_in_silver from purchase_clean
)

select events_in_silver, rules.events_loaded
from counted cross join rules
where events_in_silver <> rules.events_loaded;
