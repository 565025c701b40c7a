select purchase_id, buyer_id, producer_id, order_date, purchase_status, purchase_total_value, subsidiary
from purchase_clean
where purchase_id is null
    or buyer_id is null
    or producer_id is null
    or order_date is null
    or purchase_status is null
    or purchase_total_value is null
    or subsidiary is null;
