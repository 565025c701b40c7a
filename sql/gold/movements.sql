-- What each purchase added to or took from the days in $days, between two states of silver, and why.
-- A purchase that changed both its subsidiary and its amount moves with the old amount, and is then corrected.
with corrections as (
    select purchase_id, now.release_date as date, now.subsidiary, now.purchase_total_value - was.purchase_total_value as amount
    from old_silver as was join new_silver as now using (purchase_id, release_date)
    where was.counted and now.counted and was.subsidiary <> now.subsidiary
),

amounts as (
    select purchase_id, release_date as date, subsidiary, -purchase_total_value as amount, false as is_correction
    from old_silver where counted
    union all
    select purchase_id, release_date, subsidiary, purchase_total_value, false from new_silver where counted
    union all
    select purchase_id, date, subsidiary, -amount, false from corrections
    union all
    select purchase_id, date, subsidiary, amount, true from corrections
),

moved as (
    select date, purchase_id, subsidiary, is_correction, sum(amount)::decimal(18, 2) as amount
    from amounts
    where list_contains($days, date)
    group by all
    having sum(amount) <> 0
),

decided as (
    select
        moved.*,
        coalesce(was.counted and was.release_date = moved.date, false) as was_here,
        coalesce(now.counted and now.release_date = moved.date, false) as is_here,
        was_here and is_here and was.subsidiary <> now.subsidiary and not is_correction as changed_subsidiary,
        -- The event that decided it before, and the one that does now.
        if(changed_subsidiary, was.subsidiary_load_id, was.purchase_load_id) as old_load,
        if(changed_subsidiary, was.subsidiary_line, was.purchase_line) as old_line,
        if(changed_subsidiary, now.subsidiary_load_id, now.purchase_load_id) as new_load,
        if(changed_subsidiary, now.subsidiary_line, now.purchase_line) as new_line,
        case
            when changed_subsidiary then 'moved subsidiary'
            when was_here and is_here then 'corrected'
            when was.counted and now.counted then 'moved day'
            when is_here and (was.purchase_id is null or was.release_date is null) then 'late'
            when not is_here and now.is_deleted then 'deleted'
            when not is_here and now.purchase_status = 'CANCELADA' then 'cancelled'
            when not is_here and now.purchase_status = 'REEMBOLSADA' then 'refunded'
            else 'corrected'
        end as change
    from moved
    left join old_silver as was using (purchase_id)
    left join new_silver as now using (purchase_id)
),

-- `came` and `went` hold the loads that were added and undone in between.
compared as (
    select
        decided.*,
        came.id is not null as is_new_event,
        went.id is not null and not (is_new_event and is_here) as is_undone,
        case when is_undone then 'undone' when not is_new_event then 'rules changed' else change end as reason
    from decided
    left join came on came.id = new_load
    left join went on went.id = old_load
)

select date, reason, purchase_id, subsidiary, amount, file, if(is_undone, old_line, new_line) as line, load_id
from compared
left join past_files on load_id = if(is_undone, old_load, new_load)
order by date, purchase_id, is_correction, amount;
