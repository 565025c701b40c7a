-- One row per purchase: its winning event, with its subsidiary and its item. A deleted purchase has none.
with staged_events as (
    select
        purchase.*,
        -- A delete that has no number cannot be shown to be older than any other event.
        case
            when not rules.by_sequence then null
            when _deleted then coalesce(event_sequence, 9223372036854775807)
            else event_sequence
        end as sequence_rank,
        -- An early event can arrive late, so the lifecycle outranks arrival time.
        case
            when rules.ordering = 'arrival' then 0
            when _deleted then 4
            when purchase_status = 'INICIADA' then 1
            when purchase_status = 'APROVADA' then 2
            when purchase_status in ('CANCELADA', 'REEMBOLSADA') then 3
        end as lifecycle_rank
    from purchase cross join rules
),

-- The lake partition is no part of the key: a late event can land in another one.
ranked_events as (
    select
        *,
        row_number() over (
            partition by purchase_id
            order by sequence_rank desc nulls last, lifecycle_rank desc, transaction_datetime desc, _load_id desc, _line desc
        ) as event_rank,
        row_number() over (
            partition by purchase_id order by transaction_datetime desc, _load_id desc, _line desc
        ) as recency,
        count(*) over (partition by purchase_id) as events
    from staged_events
),

latest_subsidiaries as (
    select purchase_id, case when _deleted is not true then subsidiary end as subsidiary, _load_id, _line
    from purchase_extra_info
    qualify row_number() over (
        partition by purchase_id order by transaction_datetime desc, _load_id desc, _line desc
    ) = 1
),

latest_items as (
    select prod_item_id, product_id, item_quantity, purchase_value, _deleted
    from product_item
    qualify row_number() over (
        partition by prod_item_id order by transaction_datetime desc, _load_id desc, _line desc
    ) = 1
)

-- Left joins: a purchase counts whether or not its subsidiary and item have arrived.
select
    winner.purchase_id,
    winner.purchase_status,
    winner.purchase_total_value,
    winner.release_date,
    coalesce(extra.subsidiary, 'unknown') as subsidiary,
    winner.order_date,
    winner.buyer_id,
    winner.producer_id,
    winner.prod_item_id,
    item.product_id,
    item.item_quantity,
    item.purchase_value,
    winner.transaction_datetime,
    winner.events,
    winner.recency - 1 as overruled_events,
    winner._load_id as purchase_load_id,
    winner._line as purchase_line,
    extra._load_id as subsidiary_load_id,
    extra._line as subsidiary_line
from ranked_events as winner
left join latest_subsidiaries as extra on extra.purchase_id = winner.purchase_id
left join latest_items as item on item.prod_item_id = winner.prod_item_id and item._deleted is not true
where winner.event_rank = 1 and winner._deleted is not true;
