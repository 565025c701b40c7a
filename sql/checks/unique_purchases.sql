-- Grouping by each id is slow for millions, so ids are first counted in blocks of 32, with a bit for each.
with suspect_blocks as (
    select purchase_id >> 5 as block
    from purchase_clean
    group by purchase_id >> 5
    having bit_count(bit_or(cast(1 as bigint) << cast(purchase_id & 31 as int))) <> count(*)
)

select purchase_id, count(*) as times
from purchase_clean
where purchase_id >> 5 in (select block from suspect_blocks)
group by purchase_id
having count(*) > 1;
