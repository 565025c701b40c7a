-- Each purchase as an explanation sees it: whether it counts, and if so on which day, where and for how much.
-- A deleted purchase is not in silver, so it gets a row that points to the event that deleted it.
select
    purchase_clean.* replace (
        coalesce(counted.date, purchase_clean.release_date) as release_date,
        coalesce(counted.subsidiary, purchase_clean.subsidiary) as subsidiary,
        coalesce(counted.amount, purchase_clean.purchase_total_value) as purchase_total_value
    ),
    counted.purchase_id is not null as counted,
    false as is_deleted
from purchase_clean
left join counted_purchases as counted on counted.purchase_id = purchase_clean.purchase_id

union all by name

select
    purchase_id,
    transaction_datetime,
    _load_id as purchase_load_id,
    _line as purchase_line,
    false as counted,
    true as is_deleted
from purchase
where _deleted and purchase_id not in (select purchase_id from purchase_clean)
qualify row_number() over (partition by purchase_id order by transaction_datetime desc, _load_id desc, _line desc) = 1;
