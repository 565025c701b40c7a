-- The total is what was charged, so it counts. A gap may be a discount, or an item whose correction is still to come.
select purchase_id, purchase_total_value, item_quantity, purchase_value
from purchase_clean
where purchase_total_value <> cast(item_quantity as decimal(20, 0)) * purchase_value;
