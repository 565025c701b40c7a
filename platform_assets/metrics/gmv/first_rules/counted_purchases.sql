-- The purchases behind the figures. An explanation lists these, and is refused unless they sum to what gold published.
select purchase_id, release_date as date, subsidiary, purchase_total_value as amount, purchase_load_id, purchase_line
from purchase_clean cross join rules
where release_date is not null
    and purchase_status <> 'CANCELADA'
    and (purchase_status <> 'REEMBOLSADA' or rules.refunds = 'include');
