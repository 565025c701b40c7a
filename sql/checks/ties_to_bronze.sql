-- Every purchase event that the load log says was loaded stands behind exactly one silver row, or a deleted purchase.
-- `events_with_a_delete` has every event of the purchases for which a delete has come.
with in_silver as (
    select coalesce(sum(events), 0) as events_in_silver from purchase_clean
),

deleted as (
    select count(*) as events_deleted
    from events_with_a_delete
    where not exists (select 1 from purchase_clean where purchase_clean.purchase_id = events_with_a_delete.purchase_id)
)

select events_in_silver, events_deleted, rules.events_loaded
from in_silver cross join deleted cross join rules
where events_in_silver + events_deleted <> rules.events_loaded;
